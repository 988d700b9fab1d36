#pragma once

#include <span>
#include <vector>

#include "engine/base.h"
#include "engine/random.h"
#include "models/features/encoding.h"
#include "models/features/sample.h"

namespace weir {

struct SmoteOptions {
  double share = 0;  ///< raises each class to this share of the largest; 0 is off, and the paper has 0.1
  Index neighbours = 5;
  Index pool = 10'000;  ///< rows of a class among which parents and neighbours are found, at most
};

/// Adds synthetic flows to the small classes of some labelled rows.
class Smote {
 public:
  /// Finds the neighbours. It keeps no reference to `flows`.
  Smote(const EncodedFlows& flows, std::vector<Index> rows, const SmoteOptions& options, RandomKey key);

  /// The rows in their order, each followed by the synthetic flows that it is the parent of.
  std::vector<Sample> draw(RandomKey key) const;

  /// The samples of every draw: in all, and by class.
  Index size() const;
  const std::vector<Index>& class_counts() const { return class_counts_; }

 private:
  struct Minority {
    Index missing = 0;           ///< synthetic flows per draw
    std::vector<Index> pool;     ///< places in `rows_`
    std::vector<Index> nearest;  ///< [pool, neighbours], places in `pool`
  };

  std::vector<Index> rows_;
  std::vector<Index> class_counts_;
  std::vector<Minority> minorities_;
};

}  // namespace weir
