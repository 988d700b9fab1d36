// Anomal-E. An E-GraphSAGE encoder learns without labels, by Deep Graph Infomax: it must tell the true graph
// from one whose flows have swapped their features. Labels train only a linear classifier on its embeddings.

#include "models/baselines/graph_model.h"
#include "models/layers/padding.h"

namespace weir {
namespace {

/// Gives each real row the next one, and the last the first. A batch is in random order, so this shuffles.
Tensor rotate(const Tensor& x, const RealRows& real) {
  const auto next = [](const Tensor& rows) {
    return concat({rows.row_range(1, rows.rows() - 1), rows.new_zeros({1, rows.columns()})}, 0);
  };
  const Tensor first = x.row_range(0, 1);
  return first + next(real.mask) * (next(x) - first);
}

/// log(1 + exp(x)), which is the cross-entropy of the logit x for the label 0.
Tensor softplus(const Tensor& x) {
  const Tensor positive = relu(x);
  return positive + log(exp(-1.0F * positive) + exp(x - positive));
}

class AnomalE : public GraphModel {
 public:
  AnomalE(const Module& module, const Problem& problem, const GraphOptions& options)
      : GraphModel(problem, new_graph_encoder(module / "graph", problem.code.columns, options)),
        discriminator_(module.parameter("discriminator", {encoder().width(), encoder().width()},
                                        xavier_uniform(encoder().width(), encoder().width()))),
        head_(module / "head", encoder().width(), problem.classes) {}

  Tensor classify(const Tensor&, const Tensor& embeddings) const override { return head_(embeddings); }

  Tensor loss(const FlowBatch& batch, const ClassLoss& class_loss) const override {
    const RealRows real(batch.lengths);
    const Tensor x = code(batch.positions);
    const Tensor embeddings = encoder().embed(x, batch);
    const Tensor corrupted = encoder().embed(rotate(x, real), batch);
    const Tensor summary = sigmoid(real.mean(embeddings)).view({1, encoder().width()});
    const Tensor direction = linear(summary, discriminator_.value);
    const Tensor infomax = sum(
        real.mean(softplus(-1.0F * linear(embeddings, direction)) + softplus(linear(corrupted, direction))));
    // No tape follows a range of rows, so the labels never reach the encoder.
    return infomax + class_loss(classify(x, embeddings.row_range(0, embeddings.rows())), batch.labels);
  }

 private:
  const Parameter& discriminator_;
  Linear head_;
};

}  // namespace

Recipe anomal_e_recipe(io::Settings& settings) {
  return recipe_like<AnomalE>(
      trifusion_recipe, read_graph_options(settings, {.kind = GraphOptions::Kind::kEdgeSage, .layers = 1}));
}

}  // namespace weir
