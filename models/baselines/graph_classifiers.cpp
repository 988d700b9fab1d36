// GCN, GIN, GAT, GraphSAGE and E-GraphSAGE: a graph encoder and a linear classifier, trained on the labels.

#include <cmath>

#include "models/baselines/graph_model.h"

namespace weir {
namespace {

using Kind = GraphOptions::Kind;

class GraphClassifier : public GraphModel {
 public:
  GraphClassifier(const Module& module, const Problem& problem, const GraphOptions& options)
      : GraphModel(problem, new_graph_encoder(module / "graph", problem.code.columns, options)),
        reads_code_(options.kind == Kind::kEdgeSage),
        head_(module / "head", encoder().width() + (reads_code_ ? problem.code.columns : 0),
              problem.classes) {}

  Tensor classify(const Tensor& code, const Tensor& embeddings) const override {
    return reads_code_ ? head_({embeddings, code}) : head_(embeddings);
  }

 private:
  bool reads_code_;  // else all the flows between two hosts would get one verdict
  Linear head_;
};

Recipe classifier_recipe(io::Settings& settings, const GraphOptions& options) {
  return recipe_like<GraphClassifier>(trifusion_recipe, read_graph_options(settings, options));
}

}  // namespace

Recipe gcn_recipe(io::Settings& settings) { return classifier_recipe(settings, {Kind::kGcn}); }
Recipe gin_recipe(io::Settings& settings) { return classifier_recipe(settings, {Kind::kGin}); }
Recipe graphsage_recipe(io::Settings& settings) { return classifier_recipe(settings, {Kind::kSage}); }
Recipe e_graphsage_recipe(io::Settings& settings) { return classifier_recipe(settings, {Kind::kEdgeSage}); }

Recipe gat_recipe(io::Settings& settings) {
  GraphOptions options{.kind = Kind::kGat, .width = 64};
  settings.read("heads", options.heads, {1, 64}, "of each layer");
  settings.read("sampled_neighbours", options.sampled_neighbours, {1, 32}, "that a flow attends to");
  options = read_graph_options(settings, options);
  require<UsageError>(std::pow(options.sampled_neighbours, options.layers) <= 4096,
                      "a flow's score would need over 4096 others; lower sampled_neighbours or layers");
  return recipe_like<GraphClassifier>(trifusion_recipe, options);
}

}  // namespace weir
