#include "models/hgat_lstm/hgat_lstm.h"

#include "models/hgat_lstm/host_encoder.h"
#include "models/layers/sequence.h"

namespace weir {
namespace {

enum class Verdict { kFlow, kWindow };

struct Options {
  Index window = 32;
  Index stem_width = 128;
  HostEncoder::Options graph;
  float link_weight = 0.01F;
  Index lstm_width = 256;
  Index lstm_layers = 2;
  float lstm_dropout = 0.3F;
  Index temporal_width = 128;
  bool cross_attention = true;
  Index cross_heads = 8;
  Index cross_head_width = 64;
  Index head_width = 256;
  float head_dropout = 0.4F;
  Verdict verdict = Verdict::kFlow;
};

class HgatLstm : public Model {
 public:
  HgatLstm(const Module& module, const Problem& problem, const Options& options)
      : options_(options),
        stem_(module / "stem", problem.code, options.stem_width),
        graph_(module / "graph", options.stem_width, options.window, options.graph),
        lstm_(module / "lstm",
              {options.stem_width, options.lstm_width, options.lstm_layers, options.lstm_dropout}),
        temporal_(module / "temporal", step_width(), options.temporal_width),
        graph_to_steps_(cross_attention(module / "graph_to_steps", graph_.width(), step_width())),
        steps_to_graph_(cross_attention(module / "steps_to_graph", step_width(), graph_.width())),
        graph_norm_(module / "graph_norm", graph_.width()),
        sequence_norm_(module / "sequence_norm", step_width()),
        head_(module / "head",
              {graph_.width() + step_width(), options.head_width, problem.classes, options.head_dropout}) {
    if (per_flow())
      edge_.emplace(module / "edge", 2 * graph_.host_width() + options.stem_width, graph_.width());
  }

  BatchLayout layout() const override { return graph_.layout(); }

  Tensor logits(const FlowBatch& batch) const override {
    const Tensor verdicts = forward(batch).logits;
    return per_flow() ? verdicts : expand(verdicts, verdicts.shape().with(1, options_.window));
  }

  Tensor loss(const FlowBatch& batch, const ClassLoss& class_loss) const override {
    const Output output = forward(batch);
    const Index windows = output.link_loss.count();
    const Tensor mean_link_loss =
        matmul(output.link_loss.view({1, windows}), batch.window_weights.view({windows, 1}));
    return class_loss(output.logits, per_flow() ? batch.labels : batch.window_labels) +
           options_.link_weight * mean_link_loss.view({});
  }

  Insides insides(const FlowBatch& batch) const override {
    const Output output = forward(batch);
    const Tensor fused = concat(output.views);
    return {expand(fused, fused.shape().with(1, options_.window)), temporal_.weights(output.steps)};
  }

 private:
  struct Output {
    Tensor logits;              ///< [B, W, classes], or [B, 1, classes] for a verdict per window
    Tensor link_loss;           ///< [B]
    std::vector<Tensor> views;  ///< what the classifier reads
    Tensor steps;
  };

  Output forward(const FlowBatch& batch) const {
    const Tensor x = relu(stem_(batch.positions));
    const auto [hosts, clusters, link_loss] = graph_(x, batch);
    const Tensor steps = lstm_(x, batch.lengths);

    const Tensor h_graph = mean(clusters, 1).view(clusters.shape().with(1, 1));
    const Tensor h_sequence = temporal_(steps, batch.lengths);
    Tensor graph_view = h_graph;
    Tensor sequence_view = h_sequence;
    if (options_.cross_attention) {
      graph_view = h_graph + (*graph_to_steps_)(h_graph, steps, batch.lengths);
      sequence_view = h_sequence + (*steps_to_graph_)(h_sequence, clusters);
    }

    if (per_flow()) {
      const Tensor edges =
          (*edge_)({gather(hosts, batch.graphs->sources), gather(hosts, batch.graphs->destinations), x});
      graph_view = graph_view + edges.view(x.shape().with(-1, graph_.width()));
      sequence_view = sequence_view + steps;
    }
    const std::vector<Tensor> views{graph_norm_(graph_view), sequence_norm_(sequence_view)};
    return {head_(views), link_loss, views, steps};
  }

  std::optional<CrossAttention> cross_attention(const Module& module, Index query_width, Index width) const {
    if (!options_.cross_attention) return {};
    return CrossAttention(module, {query_width, width, options_.cross_heads, options_.cross_head_width});
  }

  bool per_flow() const { return options_.verdict == Verdict::kFlow; }
  Index step_width() const { return 2 * options_.lstm_width; }

  Options options_;
  Stem stem_;
  HostEncoder graph_;
  BiLstm lstm_;
  TemporalAttention temporal_;
  std::optional<CrossAttention> graph_to_steps_;
  std::optional<CrossAttention> steps_to_graph_;
  LayerNorm graph_norm_;
  LayerNorm sequence_norm_;
  Mlp head_;
  std::optional<Linear> edge_;
};

}  // namespace

Recipe hgat_lstm_recipe(io::Settings& settings) {
  constexpr io::Range<Index> kWidth{1, 8192};
  constexpr io::Range<Index> kHeads{1, 64};
  constexpr io::Range<float> kRate{0, 0.99F};
  Options options;
  settings.read("window", options.window, {1, 1024}, "flows per window");
  settings.read("stem_width", options.stem_width, kWidth, "of each flow's first embedding");
  for (int layer = 0; layer < 3; ++layer) {
    settings.read(join("graph_width", layer + 1), options.graph.widths[layer], kWidth,
                  join("of GAT layer ", layer + 1));
    settings.read(join("graph_heads", layer + 1), options.graph.heads[layer], kHeads,
                  join("of GAT layer ", layer + 1));
  }
  using Kind = HostEncoder::Kind;
  settings.read(
      "graph", options.graph.kind,
      {{"hierarchy", Kind::kHierarchy}, {"gat", Kind::kGat}, {"gcn", Kind::kGcn}, {"none", Kind::kNothing}},
      "the graph encoder; gat and gcn do not pool");
  settings.read("link_weight", options.link_weight, {0, 100}, "of DiffPool's link loss");
  settings.read("lstm_width", options.lstm_width, kWidth, "of each direction");
  settings.read("lstm_layers", options.lstm_layers, {1, 16}, "bidirectional layers");
  settings.read("lstm_dropout", options.lstm_dropout, kRate, "between LSTM layers");
  settings.read("temporal_width", options.temporal_width, kWidth, "of the temporal attention");
  settings.read("cross_attention", options.cross_attention, "false only joins the two views");
  settings.read("cross_heads", options.cross_heads, kHeads, "of each cross-attention");
  settings.read("cross_head_width", options.cross_head_width, kWidth, "of each such head");
  settings.read("head_width", options.head_width, kWidth, "of the classifier's hidden layer");
  settings.read("head_dropout", options.head_dropout, kRate, "in the classifier");
  settings.read("verdict", options.verdict, {{"flow", Verdict::kFlow}, {"window", Verdict::kWindow}},
                "one for each flow, or one that a window's flows share");
  return {.training = {.fewest_steps = 3000, .focal_gamma = 0, .stem = StemTraining()},
          .build = [options](const Module& module, const Problem& problem) {
            return std::make_unique<HgatLstm>(module, problem, options);
          }};
}

}  // namespace weir
