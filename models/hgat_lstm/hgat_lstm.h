#pragma once

#include "models/recipe.h"

namespace weir {

/// HGAT-LSTM reads a window of flows twice, as a graph of hosts and as a sequence, and lets each view attend
/// to the other.
Recipe hgat_lstm_recipe(io::Settings& settings);

}  // namespace weir
