#pragma once

#include "kernels/kernel.h"

namespace weir::kernels {

/// out = softmax(scale * queries keys') values, over each item's real steps. No steps give zeros.
/// It is laid out for a few queries per item, as when attention pools a sequence.
struct Attention {
  Matrices<const float> queries;  ///< [items, queries, key width]
  Matrices<const float> keys;     ///< [items, steps, key width]
  Matrices<const float> values;   ///< [items, steps, value width]
  Span<const Index> lengths;      ///< [items], optional
  float scale;
  Matrices<float> out;      ///< [items, queries, value width]
  Matrices<float> weights;  ///< [items, queries, steps]: the softmax, written for real steps only

  void check() const {
    require(queries.count == keys.count && keys.count == values.count &&
                queries.columns() == keys.columns() && keys.rows() == values.rows(),
            "attention cannot join the queries ", queries, ", keys ", keys, " and values ", values);
    require(!lengths || lengths.size == keys.count, "the lengths ", lengths, " do not fit the keys ", keys);
    require(out.count == keys.count && out.rows() == queries.rows() && out.columns() == values.columns() &&
                weights.count == keys.count && weights.rows() == queries.rows() &&
                weights.columns() == keys.rows(),
            "attention of ", queries, " over ", values, " does not fit ", out, " and ", weights);
  }
  CrewTasks work() const {
    return {{queries.count * queries.rows(), keys.rows() * (keys.columns() + values.columns())}};
  }
};

/// Each gradient is optional. They are written in this order, and may be the same memory.
struct AttentionBackward {
  struct Gradient {
    Matrices<float> to;
    Write write = Write::kAdd;
  };

  Attention forward;
  Matrices<const float> grad_out;
  Gradient grad_queries;
  Gradient grad_keys;
  Gradient grad_values;

  void check() const {
    require(same_shape(grad_out, forward.out), "the gradient ", grad_out, " does not fit ", forward.out);
  }
};

}  // namespace weir::kernels
