// Inputs that have broken other libraries, with values worked out by hand.

#include <algorithm>
#include <cmath>

#include "autograd/ops.h"
#include "tests/harness/devices.h"

namespace weir::test {
namespace {

using Indices = std::vector<Index>;

class KnownFaults : public DeviceTest {
 protected:
  /// Watches a tensor, and returns its gradient.
  Tensor watch(Tensor& value) {
    Tensor gradient = value.new_zeros(value.shape());
    tape.watch(value, gradient);
    return gradient;
  }

  /// Flows from distinct sources to one address.
  FlowRelation flood(Index flows) const {
    Indices own(flows);
    for (Index i = 0; i < flows; ++i) own[i] = i;
    const Groups alone = Groups::by_key(indices(own), flows);
    return FlowRelation({alone, Groups::by_key(indices(Indices(flows)), 1), alone});
  }

  Tape tape;
};
WEIR_ON_EACH_DEVICE(KnownFaults);

TEST_P(KnownFaults, MaxOfNegativesIsNotZero) {
  const Tensor x = floats({3, 1}, {-0.1F, -0.2F, -0.3F});
  EXPECT_TRUE(near(segment_reduce(x, Groups::by_key(indices({0, 1, 0}), 2), Reduce::kMax), {-0.1, -0.2}));
}

TEST_P(KnownFaults, MaxOfAnEmptySegmentIsZero) {
  Tensor x = floats({2, 1}, {5, 7});
  const Tensor gradient = watch(x);
  const Tensor out = segment_reduce(x, Groups::from_offsets(stream, Indices{0, 1, 1, 2}), Reduce::kMax);
  tape.backward(sum(out));
  EXPECT_TRUE(near(out, {5, 0, 7}));
  EXPECT_TRUE(near(gradient, {1, 1}));
}

TEST_P(KnownFaults, EqualMaximaShareTheGradient) {
  Tensor x = floats({3, 1}, {4, 1, 4});
  const Tensor gradient = watch(x);
  const Tensor by_group = segment_reduce(x, Groups::from_offsets(stream, Indices{0, 3}), Reduce::kMax);
  const Tensor by_edge =
      aggregate(x, Graph::from_edges(stream, 3, Indices{0, 1, 2}, Indices{1, 1, 1}), Reduce::kMax);
  tape.backward(sum(by_group) + 10.0F * sum(by_edge) + 100.0F * sum(amax(x, 0)));
  EXPECT_TRUE(near(gradient, {55.5, 0, 55.5}));
}

TEST_P(KnownFaults, NoEdgesAndNoRows) {
  for (const Reduce reduce : {Reduce::kSum, Reduce::kMean, Reduce::kMax}) {
    EXPECT_TRUE(
        near(aggregate(floats({3, 1}, {1, 2, 3}), Graph::from_edges(stream, 3, {}, {}), reduce), {0, 0, 0}));
    EXPECT_EQ(aggregate(filled({0, 4}, 0), Graph::from_edges(stream, 0, {}, {}), reduce).shape(),
              Shape({0, 4}));
  }
  stream.synchronize();
}

TEST_P(KnownFaults, MeanOfNoNeighboursHasAFiniteGradient) {
  Tensor x = floats({3, 1}, {2, 4, 9});
  const Tensor gradient = watch(x);
  const Tensor out = aggregate(x, Graph::from_edges(stream, 3, Indices{0, 1}, Indices{1, 0}), Reduce::kMean);
  tape.backward(sum(out));
  EXPECT_TRUE(near(out, {4, 2, 0}));
  EXPECT_TRUE(near(gradient, {1, 1, 0}));
}

TEST_P(KnownFaults, ASelfLoopIsNotDoubled) {
  const Graph graph = Graph::from_edges(stream, 2, Indices{0, 1}, Indices{0, 0}, true);
  EXPECT_TRUE(near(gat(floats({2, 1}, {0, 6}), filled({1, 2, 1}, 0), filled({1}, 0), graph), {3, 6}));
}

TEST_P(KnownFaults, ALongSumGivesTheSameBitsEachTime) {
  const Index count = kSanitized ? 20'000 : 1'000'000;
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = RandomKey(1).uniform(i) - 0.5F;
  const Tensor x = floats({count, 1}, values);
  const Groups all = Groups::from_offsets(stream, Indices{0, count});
  const float first = segment_reduce(x, all, Reduce::kSum).item();
  for (int run = 1; run < 20; ++run) EXPECT_EQ(segment_reduce(x, all, Reduce::kSum).item(), first);
}

TEST_P(KnownFaults, AFloodNeedsNoEdges) {
  const Index flows = kSanitized ? 2'000 : 70'000;
  EXPECT_TRUE(
      near(aggregate(filled({flows, 2}, 1), flood(flows), Reduce::kMean), std::vector<double>(2 * flows, 1)));
}

TEST_P(KnownFaults, TwentyMillionFlowsKeepTheirMean) {
  if (kSanitized || (kEmulated && !stream.is_cpu())) GTEST_SKIP() << "too large to emulate or sanitize";
  constexpr Index kFlows = 20'000'000;
  EXPECT_TRUE(near(aggregate(filled({kFlows, 1}, 0.7F), flood(kFlows), Reduce::kMean),
                   std::vector<double>(kFlows, 0.7)));
}

TEST_P(KnownFaults, DiffPoolOfTwoNodes) {
  const Pooled pooled = diff_pool(floats({1, 2, 1}, {2, 4}), filled({1, 2, 2}, 0),
                                  {Graph::complete(stream, 1, 2), floats({4}, {0, 1, 1, 0})});
  EXPECT_TRUE(near(pooled.x, {3, 3}));
  EXPECT_TRUE(near(pooled.adjacency, {0.5, 0.5, 0.5, 0.5}));
  EXPECT_TRUE(near(pooled.link_loss, {1}));
}

TEST_P(KnownFaults, APerfectLinkLossHasAZeroGradient) {
  Tensor logits = filled({1, 2, 2}, 0);
  Tensor adjacency = filled({4}, 0.5F);
  const Tensor grad_logits = watch(logits);
  const Tensor grad_adjacency = watch(adjacency);
  const Tensor loss =
      diff_pool(floats({1, 2, 1}, {2, 4}), logits, {Graph::complete(stream, 1, 2), adjacency}).link_loss;
  tape.backward(loss);
  EXPECT_TRUE(near(loss, {0}));
  EXPECT_TRUE(near(grad_logits, {0, 0, 0, 0}));
  EXPECT_TRUE(near(grad_adjacency, {0, 0, 0, 0}));
}

// A buffer for all pairs of nodes would take 40 GB.
TEST_P(KnownFaults, DiffPoolOfALargeRing) {
  const Index nodes = kSanitized ? 500 : 100'000;
  Indices sources(nodes);
  Indices targets(nodes);
  for (Index i = 0; i < nodes; ++i) {
    sources[i] = i;
    targets[i] = (i + 1) % nodes;
  }
  const Pooled pooled = diff_pool(filled({1, nodes, 1}, 1), filled({1, nodes, 16}, 0),
                                  {Graph::from_edges(stream, nodes, sources, targets), filled({nodes}, 1)});
  const auto n = static_cast<double>(nodes);
  EXPECT_TRUE(near(pooled.x, std::vector<double>(16, n / 16), 1e-6 * n));
  EXPECT_TRUE(near(pooled.link_loss, {std::sqrt(n * 225 + (n * n - n)) / 16}, 1e-6 * n));
}

TEST_P(KnownFaults, FocalLossOfExtremeLogits) {
  Tensor logits = floats({1, 2}, {100, -100});
  Tensor gradient = watch(logits);
  Tensor loss = focal_loss(logits, indices({0}), 0.5F);
  tape.backward(loss);
  EXPECT_TRUE(near(loss, {0}));
  EXPECT_TRUE(near(gradient, {0, 0}));

  gradient = watch(logits);
  loss = focal_loss(logits, indices({1}), 0.5F);
  tape.backward(loss);
  EXPECT_TRUE(near(loss, {200}));
  EXPECT_TRUE(near(gradient, {1, -1}));
}

TEST_P(KnownFaults, FocalLossOfEvenLogits) {
  EXPECT_TRUE(near(focal_loss(filled({1, 2}, 0), indices({0}), 2), {0.173287}));
}

TEST_P(KnownFaults, LstmGatesAreInPyTorchsOrder) {
  const LstmWeights weights{filled({8, 1}, 0), filled({8, 1}, 0), floats({8}, {0, 0, 1, 0, 0, 0, 1, 0})};
  EXPECT_TRUE(near(bilstm(filled({1, 2, 1}, 0), weights), {0.181700, 0.258118, 0.258118, 0.181700}));
}

TEST_P(KnownFaults, AHugeRowLeavesItsNeighbourAlone) {
  for (const Precision precision : {Precision::kFp32, Precision::kBf16}) {
    const LstmWeights weights{
        {filled({24, 2}, 0.75F), precision}, {filled({24, 3}, -0.25F), precision}, filled({24}, 0.1F)};
    const auto first_beside = [&](float other) {
      return slice(bilstm(floats({2, 2, 2}, {0.5F, -1, 2, 0.25F, other, other, other, other}), weights), 0, 0,
                   1);
    };
    const std::vector<float> calm = first_beside(0).to_vector();
    EXPECT_TRUE(near(first_beside(3e38F), {calm.begin(), calm.end()}));
    const Tensor alone = bilstm(floats({1, 2, 2}, {0.5F, -1, 2, 0.25F}), weights);
    EXPECT_TRUE(near(alone, {calm.begin(), calm.end()}, 1e-4));  // cuBLAS may round one row another way
  }
}

TEST_P(KnownFaults, ActivationsSaturateAndKeepNaN) {
  const Tensor extreme = floats({4}, {-INFINITY, -1e30F, 100, INFINITY});
  EXPECT_TRUE(near(sigmoid(extreme), {0, 0, 1, 1}));
  EXPECT_TRUE(near(tanh(extreme), {-1, -1, 1, 1}));
  const Tensor nan = filled({1, 1}, NAN);
  for (const Tensor& out : {relu(nan), elu(nan), tanh(nan), log(nan), amax(nan, 0),
                            linear(nan, {filled({1, 1}, 1), Precision::kBf16})}) {
    EXPECT_TRUE(std::isnan(out.item()));
  }
}

}  // namespace
}  // namespace weir::test
