#include "autograd/ops/attention.h"

#include "autograd/tape.h"
#include "kernels/attention/attention.h"

namespace weir {

Tensor attention(const Tensor& queries, const Tensor& keys, const Tensor& values, float scale,
                 const Tensor& lengths) {
  Tensor out = queries.new_empty(queries.shape().with(-1, values.size(-1)));
  const Tensor weights = queries.new_empty(queries.shape().with(-1, keys.size(-2)));
  const kernels::Attention forward{.queries = queries.matrices(),
                                   .keys = keys.matrices(),
                                   .values = values.matrices(),
                                   .lengths = lengths.span<Index>(),
                                   .scale = scale,
                                   .out = out.matrices(),
                                   .weights = weights.matrices()};
  run(stream_of(queries, keys, values, lengths), forward);
  record({queries, keys, values}, {&out},
         [forward, queries, keys, values, lengths, out, weights](Backward& pass) {
           const auto gradient = [&](std::size_t input) -> kernels::AttentionBackward::Gradient {
             if (!pass.wants(input)) return {};
             const auto [to, write] = pass.destination(input);
             return {to.matrices(), write};
           };
           run(pass.stream(), kernels::AttentionBackward{forward, pass.output().matrices(), gradient(0),
                                                         gradient(1), gradient(2)});
         });
  return out;
}

}  // namespace weir
