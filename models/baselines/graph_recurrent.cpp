// GCN-LSTM, GraphSAGE-LSTM and GAT-GRU. Graph layers embed a window's hosts, and a recurrent net then reads
// its flows, each beside its two hosts.

#include <deque>

#include "models/baselines/window_model.h"
#include "models/hgat_lstm/hierarchy.h"
#include "models/layers/graph.h"
#include "models/layers/message_passing.h"
#include "models/layers/step_mixing.h"

namespace weir {
namespace {

template <class Conv>
struct Plain : Conv {
  Plain(const Module& module, Index in, const WindowOptions& options) : Conv(module, in, options.width) {}
};

struct Gat {
  Gat(const Module& module, Index in, const WindowOptions& options)
      : conv(module, {.in = in, .out = options.width, .heads = options.heads, .elu = true}) {}
  Tensor operator()(const Tensor& x, const GraphBatch& batch) const { return conv(x, batch.graph); }

  GatConv conv;
};

struct Lstm : BiLstm {
  Lstm(const Module& module, Index in, const WindowOptions& options)
      : BiLstm(module / "lstm", {in, options.width, options.layers, options.dropout}) {}
};

class Gru {
 public:
  Gru(const Module& module, Index in, const WindowOptions& options) {
    for (Index i = 0; i < options.layers; ++i) {
      const Module layer = module / "gru" / to_text(i);
      layers_.emplace_back(Dropout(layer, i == 0 ? 0 : options.dropout),
                           BiGru(layer, i == 0 ? in : 2 * options.width, options.width));
    }
  }

  Tensor operator()(Tensor x, const Tensor& lengths) const {
    for (const auto& [dropout, gru] : layers_) x = gru(dropout(x), lengths);
    return x;
  }

 private:
  std::vector<std::pair<Dropout, BiGru>> layers_;
};

template <class Conv, class Recurrent>
class GraphRecurrent {
 public:
  static constexpr bool kGraph = true;

  GraphRecurrent(const Module& module, const WindowOptions& options)
      : width_(2 * options.width), recurrent_(module, 3 * options.width, options) {
    for (Index i = 0; i < options.layers; ++i)
      layers_.emplace_back(module / "graph" / to_text(i), i == 0 ? 2 * options.width + 2 : options.width,
                           options);
  }

  Index width() const { return width_; }
  Tensor operator()(const Tensor& flows, const FlowBatch& batch) const {
    const WindowGraphs& graphs = *batch.graphs;
    Tensor hosts = concat(host_features(flows, graphs));
    for (const Conv& layer : layers_) hosts = layer(hosts, graphs.batch);
    const auto at = [&](const Groups& end) { return gather(hosts, end).view(flows.shape()); };
    return recurrent_(concat({at(graphs.sources), at(graphs.destinations), flows}), batch.lengths);
  }

 private:
  Index width_;
  std::deque<Conv> layers_;
  Recurrent recurrent_;
};

}  // namespace

Recipe gcn_lstm_recipe(io::Settings& settings) {
  return window_recipe<GraphRecurrent<Plain<GcnConv>, Lstm>>(WindowOptions::read(settings));
}

Recipe graphsage_lstm_recipe(io::Settings& settings) {
  return window_recipe<GraphRecurrent<Plain<MeanSageConv>, Lstm>>(WindowOptions::read(settings));
}

Recipe gat_gru_recipe(io::Settings& settings) {
  WindowOptions options = WindowOptions::read(settings);
  options.read_heads(settings);
  return window_recipe<GraphRecurrent<Gat, Gru>>(options);
}

}  // namespace weir
