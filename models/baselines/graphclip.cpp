// GraphCLIP. A graph encoder and a projector learn to put each flow near the frozen text of its class, and a
// flow's verdict is the nearest text.

#include "models/baselines/graph_model.h"
#include "models/layers/padding.h"

namespace weir {
namespace {

struct Options {
  GraphOptions graph;
  float temperature = 0.07F;
};

/// [classes, the text encoder's width], at length 1 / temperature.
Tensor anchors_of(const ClassTexts& texts, float temperature, Stream stream) {
  const Tensor all = Tensor::from(stream, {std::ssize(texts.prompts), texts.width()}, texts.embeddings);
  return (1 / temperature) * l2_normalize(all.row_range(0, texts.classes.size()));
}

/// A class that has only a text counts as one flow.
Tensor log_counts_of(const ClassTexts& texts, Stream stream) {
  std::vector<float> counts(texts.counts.begin(), texts.counts.end());
  counts.resize(texts.classes.size());
  return log(clamp_min(Tensor::from(stream, {texts.classes.size()}, counts), 1));
}

class GraphClip : public GraphModel {
 public:
  GraphClip(const Module& module, const Problem& problem, const Options& options)
      : GraphModel(problem, new_graph_encoder(module / "graph", problem.code.columns, options.graph)),
        anchors_(anchors_of(problem.texts.value(), options.temperature, module.model().stream())),
        log_counts_(log_counts_of(problem.texts.value(), module.model().stream())),
        projector_(module / "projector", encoder().width(), anchors_.columns()) {}

  /// A contrastive loss learns log p(class | flow) - log p(class), so the classes' sizes are put back.
  Tensor classify(const Tensor&, const Tensor& embeddings) const override {
    return linear(project(embeddings), anchors_) + log_counts_;
  }

  /// CLIP's loss: each flow picks its text among the batch's texts, and each text its flow among the flows.
  Tensor loss(const FlowBatch& batch, const ClassLoss&) const override {
    const RealRows real(batch.lengths);
    const Tensor flows = project(encoder().embed(code(batch.positions), batch));
    const Tensor similarities = linear(flows, anchors_);
    const Groups classes = Groups::by_key(batch.labels, anchors_.rows());
    const Tensor log_totals = log(sum(exp(similarities) * real.mask, 0)).view({anchors_.rows(), 1});
    const Tensor text_to_flow =
        (sum(gather(log_totals, classes)) - sum(flows * gather(anchors_, classes))) / real.count;
    return 0.5F * (info_nce(similarities, batch.labels) + text_to_flow);
  }

 private:
  Tensor project(const Tensor& embeddings) const { return l2_normalize(projector_(embeddings)); }

  Tensor anchors_;
  Tensor log_counts_;
  Linear projector_;
};

}  // namespace

Recipe graphclip_recipe(io::Settings& settings) {
  Options options{read_graph_options(settings)};
  settings.read("temperature", options.temperature, {0.02F, 10}, "divides every cosine");
  Recipe recipe = recipe_like<GraphClip>(trifusion_recipe, options);
  recipe.texts = Recipe::Texts::kPrompts;
  recipe.training.uses_class_loss = false;
  return recipe;
}

}  // namespace weir
