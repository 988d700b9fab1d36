#pragma once

#include "models/recipe.h"

namespace weir {

/// A multilayer perceptron that judges each flow alone.
Recipe mlp_recipe(io::Settings& settings);

}  // namespace weir
