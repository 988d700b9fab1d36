#include "models/trifusion/trifusion.h"

#include <algorithm>

#include "models/trifusion/running_scorer.h"
#include "models/trifusion/whole_graph_scorer.h"

namespace weir {
namespace {

Mlp::Options traffic_head(const TriFusion::Options& options) {
  return {(options.use_graph && options.use_table ? 2 : 1) * options.width, options.width, options.width};
}

Tensor texts_of(const Problem& problem, Stream stream) {
  const ClassTexts& texts = problem.texts.value();
  require(texts.classes.benign() == 0,
          "trifusion compares flows with benign ones, and the training data has none");
  return Tensor::from(stream, {std::ssize(texts.prompts), texts.width()}, texts.embeddings);
}

/// A class that has only a text counts as one flow.
Tensor attack_log_counts(const ClassTexts& texts, Stream stream) {
  std::vector<float> counts(texts.counts.begin(), texts.counts.end());
  counts.resize(texts.classes.size());
  return log(clamp_min(Tensor::from(stream, {texts.classes.size() - 1}, std::span(counts).subspan(1)), 1));
}

Tensor embed(const Mlp& head, const Tensor& structure, const Tensor& table) {
  std::vector<Tensor> fused{structure, table};
  std::erase_if(fused, [](const Tensor& part) { return !part; });
  return l2_normalize(head(fused));
}

Tensor compare(const Mlp& head, const Tensor& structure, const Tensor& table, const Tensor& anchors) {
  return linear(embed(head, structure, table), anchors);
}

}  // namespace

TriFusion::TriFusion(const Module& module, const Problem& problem, const Options& options)
    : options_(options),
      code_(problem.code),
      texts_(texts_of(problem, module.model().stream())),
      log_counts_(attack_log_counts(*problem.texts, texts_.stream())),
      key_(module.key()),
      parameters_(module.model()),
      traffic_head_(module / "traffic_head", traffic_head(options)),
      text_head_(module / "text_head", {texts_.columns(), options.width, options.width}) {
  if (options.use_graph) {
    graph_layers_.emplace_back(module / "graph" / "0", code_.columns, options.width, options.aggregator);
    graph_layers_.emplace_back(module / "graph" / "1", options.width, options.width, options.aggregator);
    if (options.use_perturbation) perturbed_head_.emplace(module / "perturbed_head", traffic_head(options));
  }
  if (options.use_table)
    table_encoder_.emplace(module / "table", Mlp::Options{code_.columns, options.width, options.width});
}

BatchLayout TriFusion::layout() const {
  const bool sampled = options_.use_graph && options_.aggregator == Aggregator::kLstm;
  return {.window = 1, .sampled_neighbours = sampled ? options_.sampled_neighbours : 0};
}

NeighbourSampler TriFusion::sampler(const Tensor& sources, const Tensor& destinations) const {
  return {sources, destinations, options_.sampled_neighbours, key_.fork("neighbours")};
}

Neighbourhood TriFusion::neighbourhood(const FlowBatch& batch) const {
  if (!options_.use_graph) return {};
  if (options_.aggregator != Aggregator::kLstm)
    return {.relation = FlowRelation(group_by_endpoints(batch.sources, batch.destinations))};
  const auto [drawn, counts] = sampler(batch.sources, batch.destinations).draw();
  return {.sample = {{Groups::by_key(drawn, batch.capacity()), counts}}};
}

Tensor TriFusion::structure(Tensor x, const Neighbourhood& neighbours) const {
  if (!options_.use_graph) return {};
  for (const SageConv& layer : graph_layers_) x = layer(x, neighbours);
  return x;
}

Tensor TriFusion::table(const Tensor& code) const {
  return table_encoder_ ? (*table_encoder_)(code) : Tensor();
}

Tensor TriFusion::anchors() const {
  const Tensor texts = l2_normalize(text_head_(texts_));
  const Tensor center = l2_normalize(mean(slice(texts, 0, 1, classes() - 1), 0)).view({1, options_.width});
  const Tensor attack = options_.rule == Rule::kPrompt ? slice(texts, 0, classes(), 1) : center;
  return (1 / options_.temperature) *
         concat({slice(texts, 0, 0, classes()), slice(texts, 0, 0, 1), attack}, 0);
}

Tensor TriFusion::similarities(const Tensor& code, const Tensor& structure, const Tensor& anchors) const {
  return compare(traffic_head_, structure, table(code), anchors);
}

Tensor TriFusion::similarities(const FlowBatch& batch) const {
  const Tensor x = code(batch.positions);
  return similarities(x, structure(x, neighbourhood(batch)), anchors());
}

Tensor TriFusion::logits(const FlowBatch& batch) const {
  return slice(similarities(batch), -1, 0, classes()).view({batch.capacity(), 1, classes()});
}

Insides TriFusion::insides(const FlowBatch& batch) const {
  const Tensor x = code(batch.positions);
  return {embed(traffic_head_, structure(x, neighbourhood(batch)), table(x))
              .view({batch.capacity(), 1, options_.width})};
}

Tensor TriFusion::loss(const FlowBatch& batch, const ClassLoss&) const {
  const Tensor x = code(batch.positions);
  const Neighbourhood neighbours = neighbourhood(batch);
  const Tensor features = table(x);
  const Tensor texts = anchors();
  const auto contrast = [&](const Tensor& all) {
    return info_nce(slice(all, -1, 0, classes()), batch.labels);
  };

  const Tensor original = compare(traffic_head_, structure(x, neighbours), features, texts);
  Tensor loss = contrast(original);
  if (perturbed_head_) {
    const Tensor senders =
        random_mask({x.rows(), 1}, options_.silence_rate, key_.fork("senders"), parameters_.step());
    const Tensor masked =
        x * random_mask({x.columns()}, options_.mask_rate, key_.fork("features"), parameters_.step());
    const Tensor perturbed =
        compare(*perturbed_head_, structure(masked, neighbours.with_senders(senders)), features, texts);
    loss = options_.lambda * loss + (1 - options_.lambda) * contrast(perturbed);
  }
  // InfoNCE never trains the comparison that gives the verdict, so this does.
  return loss + options_.center_loss * focal_loss(slice(original, -1, classes(), 2), batch.attack_labels, 0);
}

Tensor TriFusion::verdict_logits(const Tensor& similarities) const {
  if (options_.rule == Rule::kNearest) return slice(similarities, -1, 0, classes());
  // InfoNCE learns log p(class | flow) - log p(class), so the classes' sizes are put back.
  const Tensor attacks = slice(similarities, -1, 1, classes() - 1) + log_counts_;
  // The two sides alone set the odds of an attack. No similarity is past 50, so this sum stays finite.
  const Tensor any_attack = log(sum(exp(attacks), -1)).view({attacks.rows(), 1});
  const Tensor margin = slice(similarities, -1, classes() + 1, 1) - slice(similarities, -1, classes(), 1);
  return concat({any_attack - margin, attacks});
}

Tensor TriFusion::verdict_logits(const FlowBatch& batch) const {
  return verdict_logits(similarities(batch)).view({batch.capacity(), 1, classes()});
}

std::optional<float> TriFusion::threshold() const {
  return options_.rule == Rule::kNearest ? std::nullopt : std::optional(0.0F);
}

std::unique_ptr<Scorer> TriFusion::new_scorer(const Detector& detector, Index) const {
  if (!options_.use_graph) return std::make_unique<PartScorer>(detector, *this);
  return std::make_unique<WholeGraphScorer>(detector, *this);
}

// An LSTM has no running form, so it draws from the flows that come together.
std::unique_ptr<Scorer> TriFusion::new_stream_scorer(const Detector& detector) const {
  if (!options_.use_graph || options_.aggregator == Aggregator::kLstm) return new_scorer(detector, 0);
  return std::make_unique<RunningScorer>(detector, *this);
}

Recipe trifusion_recipe(io::Settings& settings) {
  using Rule = TriFusion::Rule;
  TriFusion::Options options;
  bool use_prompts = true;
  settings.read("width", options.width, {2, 8192}, "of every encoder and head");
  settings.read("aggregator", options.aggregator,
                {{"mean", Aggregator::kMean}, {"max", Aggregator::kMax}, {"lstm", Aggregator::kLstm}},
                "of GraphSAGE");
  settings.read("sampled_neighbours", options.sampled_neighbours, {1, 64}, "that the LSTM aggregator reads");
  settings.read("silence_rate", options.silence_rate, {0, 0.99F},
                "flows that send nothing in the perturbed view");
  settings.read("mask_rate", options.mask_rate, {0, 0.99F},
                "code columns that are zero in the perturbed view");
  settings.read("temperature", options.temperature, {0.02F, 10}, "divides every cosine");
  settings.read("lambda", options.lambda, {0, 1}, "the original view's share of the contrastive loss");
  settings.read("center_loss", options.center_loss, {0, 100},
                "weight of the loss on the verdict's margin; the paper has 0");
  settings.read("rule", options.rule,
                {{"center", Rule::kCenter}, {"nearest", Rule::kNearest}, {"prompt", Rule::kPrompt}},
                "benign against the mean attack text, against each, or against one prompt");
  settings.read("use_graph", options.use_graph,
                "false drops the graph encoder, and with it the perturbed view");
  settings.read("use_table", options.use_table, "false drops the table encoder");
  settings.read("use_perturbation", options.use_perturbation, "false drops the perturbed view");
  settings.read("use_prompts", use_prompts, "false describes each class by its name alone");
  require<UsageError>(options.use_graph || options.use_table, "use_graph and use_table cannot both be false");
  return {.texts = use_prompts ? Recipe::Texts::kPrompts : Recipe::Texts::kNames,
          .encoding = {.code = NumberCode::kLogMinmax},
          .training = {.fewest_steps = 1500, .batch = 1024, .uses_class_loss = false},
          .build = [options](const Module& module, const Problem& problem) {
            return std::make_unique<TriFusion>(module, problem, options);
          }};
}

}  // namespace weir
