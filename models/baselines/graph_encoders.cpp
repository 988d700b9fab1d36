#include "models/baselines/graph_encoders.h"

#include "models/features/flow_keys.h"
#include "models/features/runs.h"
#include "models/layers/padding.h"
#include "models/trifusion/parted_graph.h"

namespace weir {
namespace {

Tensor ones(Stream stream, Index rows) { return Tensor::zeros(stream, {rows, 1}) + 1; }

/// Layers that sum over the relation among flows, whose edges are never listed.
class RelationEncoder : public GraphEncoder {
 public:
  template <class Conv>
  RelationEncoder(std::type_identity<Conv>, const Module& module, Index in, const GraphOptions& options)
      : width_(options.width) {
    for (Index i = 0; i < options.layers; ++i)
      layers_.push_back(std::make_unique<Conv>(module / to_text(i), i == 0 ? in : width_, width_));
  }

  Index width() const override { return width_; }

  Tensor embed(const Tensor& code, const FlowBatch& batch) const override {
    const FlowRelation relation(group_by_endpoints(batch.sources, batch.destinations));
    const RealRows real(batch.lengths);
    const GraphSizes sizes{aggregate(real.mask, relation, Reduce::kSum), real.count};
    Tensor x = code;
    for (const auto& layer : layers_)
      x = layer->update(x, aggregate(layer->message(x, sizes), relation, Reduce::kSum), sizes);
    return x;
  }

  // The degrees take a pass of their own.
  void embed_all(const WholeGraph& graph, const Receiver& receive) const override {
    using Part = PartedGraph::Part;
    const PartedGraph parted(graph.stream, graph.flows, graph.rows, graph.part_size);
    const auto each_flow = [&](const Part& part) { return ones(graph.stream, std::ssize(part.places)); };
    const PartedGraph::Tables counts = parted.summarize(each_flow, Reduce::kSum);
    const Tensor nodes = Tensor::zeros(graph.stream, {}) + static_cast<float>(graph.rows.size());

    const auto halves = [&](const Part& part) {
      const GraphSizes sizes{parted.aggregate(part, each_flow(part), counts, Reduce::kSum), nodes};
      const auto message = [this, sizes](std::size_t i, const Tensor& x) {
        return layers_[i]->message(x, sizes);
      };
      const auto update = [this, sizes](std::size_t i, const Tensor& x, const Tensor& sums) {
        return layers_[i]->update(x, sums, sizes);
      };
      return PartedGraph::Halves{message, update};
    };
    parted.encode({layers_.size(), Reduce::kSum, graph.code, halves}, receive);
  }

 private:
  Index width_;
  std::vector<std::unique_ptr<const SumConv>> layers_;
};

/// Attention weighs each edge on its own, so no sum for a host can stand in for its edges. A sample does.
class SampledEncoder : public GraphEncoder {
 public:
  SampledEncoder(const Module& module, Index in, const GraphOptions& options)
      : neighbours_(options.sampled_neighbours), key_(module.key()) {
    for (Index i = 0; i < options.layers; ++i)
      in = layers_.emplace_back(module / to_text(i), in, options.width, options.heads).width();
  }

  Index width() const override { return layers_.back().width(); }
  Index sampled_neighbours() const override { return neighbours_; }

  Tensor embed(const Tensor& code, const FlowBatch& batch) const override {
    const NeighbourSampler sampler(batch.sources, batch.destinations, neighbours_, key_);
    const Groups drawn = Groups::by_key(sampler.draw().flows, batch.capacity());
    Tensor x = code;
    for (const SampledGatConv& layer : layers_) {
      const Tensor messages = layer.message(x);
      x = layer.update(messages, gather(messages, drawn));
    }
    return x;
  }

  void embed_all(const WholeGraph& graph, const Receiver& receive) const override {
    const NeighbourSampler sampler(endpoints_of(graph.flows.sources, graph.rows),
                                   endpoints_of(graph.flows.destinations, graph.rows), neighbours_, key_);
    const auto layer = [&](std::size_t i, const Tensor& own, const Tensor& neighbours, const Tensor&) {
      return layers_[i].update(layers_[i].message(own), layers_[i].message(neighbours));
    };
    Index step = std::max<Index>(graph.part_size, 4096);
    for (std::size_t i = 0; i < layers_.size(); ++i) step = ceil_div(step, neighbours_);
    for_each_run(0, std::ssize(graph.rows), step, [&](Places places) {
      receive(places, graph.code(places), sampler.through_layers(places, layers_.size(), graph.code, layer));
    });
  }

 private:
  Index neighbours_;
  RandomKey key_;
  std::vector<SampledGatConv> layers_;
};

/// E-GraphSAGE. A host is one node as a source and another as a destination, and each starts as a 1. A flow's
/// embedding is that of its two nodes.
class EdgeSageEncoder : public GraphEncoder {
 public:
  EdgeSageEncoder(const Module& module, Index in, const GraphOptions& options) : node_width_(options.width) {
    for (Index i = 0; i < options.layers; ++i)
      layers_.emplace_back(module / to_text(i), i == 0 ? 1 : node_width_, in, node_width_);
  }

  Index width() const override { return 2 * node_width_; }

  Tensor embed(const Tensor& code, const FlowBatch& batch) const override {
    const BySide<Groups> groups = group_by_endpoints(batch.sources, batch.destinations);
    Ends nodes = first_nodes(code);
    for (const EdgeSageConv& layer : layers_) {
      const Ends messages = layer.messages(nodes, code);
      nodes = layer.update(nodes, {group_mean(messages[0], groups[0]), group_mean(messages[1], groups[1])});
    }
    return concat({nodes[0], nodes[1]});
  }

  // Each layer takes one pass, which computes the layers below it again, and the embeddings take one more.
  void embed_all(const WholeGraph& graph, const Receiver& receive) const override {
    std::vector<std::array<HostMeans, 2>> heard;
    const auto through_known_layers = [&](Places places, const Tensor& x) {
      Ends nodes = first_nodes(x);
      for (std::size_t i = 0; i < heard.size(); ++i)
        nodes = layers_[i].update(nodes, {heard[i][0].of(places), heard[i][1].of(places)});
      return nodes;
    };
    for (const EdgeSageConv& layer : layers_) {
      std::array means{HostMeans(graph, graph.flows.sources, node_width_),
                       HostMeans(graph, graph.flows.destinations, node_width_)};
      for_each_run(0, std::ssize(graph.rows), graph.part_size, [&](Places places) {
        const Tensor x = graph.code(places);
        const Ends messages = layer.messages(through_known_layers(places, x), x);
        for (const int end : {0, 1}) means[end].take_in(places, messages[end]);
      });
      heard.push_back(std::move(means));
    }
    for_each_run(0, std::ssize(graph.rows), graph.part_size, [&](Places places) {
      const Tensor x = graph.code(places);
      const Ends nodes = through_known_layers(places, x);
      receive(places, x, concat({nodes[0], nodes[1]}));
    });
  }

 private:
  /// The mean message to each host at one end of the flows. It is summed in double, in the flows' order.
  class HostMeans {
   public:
    HostMeans(const WholeGraph& graph, const std::vector<std::int32_t>& hosts, Index width)
        : graph_(&graph), hosts_(&hosts), width_(width), numbers_(std::ranges::max(hosts) + 1, kNone) {
      for (const Index row : graph.rows) {
        Index& number = numbers_[hosts[row]];
        if (number == kNone) {
          number = std::ssize(counts_);
          counts_.push_back(0);
        }
        ++counts_[number];
      }
      means_.resize(counts_.size() * width);
    }

    void take_in(Places places, const Tensor& messages) {
      const std::vector<float> values = messages.to_vector();
      for (Index i = 0; i < std::ssize(places); ++i) {
        const Index host = number_of(places[i]);
        const double share = 1 / static_cast<double>(counts_[host]);
        for (Index column = 0; column < width_; ++column)
          means_[host * width_ + column] += share * values[i * width_ + column];
      }
    }

    Tensor of(Places places) const {
      const Matrix<const double> table{means_.data(), std::ssize(counts_), width_};
      return pick_rows(table, places, [&](Index place) { return number_of(place); }).to(graph_->stream);
    }

   private:
    Index number_of(Index place) const { return numbers_[(*hosts_)[graph_->rows[place]]]; }

    const WholeGraph* graph_;
    const std::vector<std::int32_t>* hosts_;
    Index width_;
    std::vector<Index> numbers_;  // by host: its row of the means, if it stands at this end
    std::vector<Index> counts_;
    std::vector<double> means_;
  };

  static Ends first_nodes(const Tensor& code) {
    const Tensor first = ones(code.stream(), code.rows());
    return {first, first};
  }

  /// For each flow, the mean row of its group. A flow that is alone is in none, and keeps its own.
  static Tensor group_mean(const Tensor& x, const Groups& groups) {
    const Tensor alone = -1.0F * gather(ones(x.stream(), groups.rows.count()), groups) + 1;
    return gather(segment_reduce(x, groups, Reduce::kMean), groups) + alone * x;
  }

  Index node_width_;
  std::vector<EdgeSageConv> layers_;
};

}  // namespace

std::unique_ptr<const GraphEncoder> new_graph_encoder(const Module& module, Index code_width,
                                                      const GraphOptions& options) {
  const auto summing = [&](auto conv) {
    return std::make_unique<RelationEncoder>(conv, module, code_width, options);
  };
  switch (options.kind) {
    case GraphOptions::Kind::kGcn:
      return summing(std::type_identity<GcnConv>());
    case GraphOptions::Kind::kGin:
      return summing(std::type_identity<GinConv>());
    case GraphOptions::Kind::kSage:
      return summing(std::type_identity<MeanSageConv>());
    case GraphOptions::Kind::kGat:
      return std::make_unique<SampledEncoder>(module, code_width, options);
    case GraphOptions::Kind::kEdgeSage:
      break;
  }
  return std::make_unique<EdgeSageEncoder>(module, code_width, options);
}

}  // namespace weir
