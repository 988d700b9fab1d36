#pragma once

#include "models/recipe.h"

// The models that the two papers compare theirs with. docs/baselines.md describes each.

namespace weir {

// Over a window of flows.
Recipe cnn_lstm_recipe(io::Settings& settings);
Recipe bilstm_attention_recipe(io::Settings& settings);
Recipe transformer_recipe(io::Settings& settings);
Recipe gcn_lstm_recipe(io::Settings& settings);
Recipe gat_gru_recipe(io::Settings& settings);
Recipe graphsage_lstm_recipe(io::Settings& settings);

// Over each flow alone.
Recipe mlp_recipe(io::Settings& settings);
Recipe tabnet_recipe(io::Settings& settings);

// Over the graph of all flows.
Recipe gcn_recipe(io::Settings& settings);
Recipe gin_recipe(io::Settings& settings);
Recipe gat_recipe(io::Settings& settings);
Recipe graphsage_recipe(io::Settings& settings);
Recipe e_graphsage_recipe(io::Settings& settings);
Recipe anomal_e_recipe(io::Settings& settings);
Recipe graphclip_recipe(io::Settings& settings);

/// Builds a `Network` with these options. It trains as the model of its paper does, so that the comparison is
/// of networks alone.
template <class Network, class Options>
Recipe recipe_like(RecipeReader rival, const Options& options) {
  io::Settings defaults;
  const Recipe theirs = rival(defaults);
  Recipe recipe{.encoding = theirs.encoding, .split = theirs.split, .training = theirs.training};
  recipe.training.uses_class_loss = true;
  recipe.build = [options](const Module& module, const Problem& problem) {
    return std::make_unique<Network>(module, problem, options);
  };
  return recipe;
}

}  // namespace weir
