#include "models/layers/step_mixing.h"

#include <cmath>

#include "models/layers/padding.h"

namespace weir {

Tensor StepConv::operator()(const Tensor& x, const Tensor& lengths) const {
  const Index steps = x.size(1);
  const Tensor real = x * step_mask(lengths, steps);
  const Tensor border = x.new_zeros(x.shape().with(1, 1));
  const Tensor padded = concat({border, real, border}, 1);
  return linear_({slice(padded, 1, 0, steps), real, slice(padded, 1, 2, steps)}, Activation::kRelu);
}

BiGru::BiGru(const Module& module, Index in, Index hidden)
    : hidden_(hidden),
      forward_{{module / "forward" / "input", in, 3 * hidden},
               {module / "forward" / "recurrent", hidden, 3 * hidden},
               false},
      reverse_{{module / "reverse" / "input", in, 3 * hidden},
               {module / "reverse" / "recurrent", hidden, 3 * hidden},
               true} {}

Tensor BiGru::operator()(const Tensor& x, const Tensor& lengths) const {
  const Tensor mask = step_mask(lengths, x.size(1));
  return concat({run(forward_, x, mask), run(reverse_, x, mask)});
}

// Padding zeroes the state, so the reverse direction starts at each item's own length.
Tensor BiGru::run(const Direction& direction, const Tensor& x, const Tensor& mask) const {
  const Index steps = x.size(1);
  const Tensor inputs = direction.input(x);
  const auto part = [&](const Tensor& all, Index first, Index count = 1) {
    return slice(all, -1, first * hidden_, count * hidden_);
  };
  Tensor state = x.new_zeros({x.size(0), 1, hidden_});
  std::vector<Tensor> states(steps);
  for (Index i = 0; i < steps; ++i) {
    const Index step = direction.reverse ? steps - 1 - i : i;
    const Tensor input = slice(inputs, 1, step, 1);
    const Tensor recurrent = direction.recurrent(state);
    const Tensor gates = sigmoid(part(input, 0, 2) + part(recurrent, 0, 2));  // reset, update
    const Tensor candidate = tanh(part(input, 2) + part(gates, 0) * part(recurrent, 2));
    state = slice(mask, 1, step, 1) * (candidate + part(gates, 1) * (state - candidate));
    states[step] = state;
  }
  return concat(states, 1);
}

TransformerLayer::TransformerLayer(const Module& module, const Options& options)
    : options_(options),
      in_projection_(module / "in_projection", options.width, 3 * options.width),
      out_projection_(module / "out_projection", options.width, options.width),
      attention_dropout_(module / "attention_dropout", options.dropout),
      attention_norm_(module / "attention_norm", options.width),
      feed_forward_(module / "feed_forward", {options.width, options.hidden, options.width, options.dropout}),
      feed_forward_dropout_(module / "feed_forward_dropout", options.dropout),
      feed_forward_norm_(module / "feed_forward_norm", options.width) {
  require(options.width % options.heads == 0, "a width of ", options.width, " does not divide into ",
          options.heads, " heads");
}

Tensor TransformerLayer::operator()(const Tensor& x, const Tensor& lengths) const {
  const Tensor mixed = attention_norm_(x + attention_dropout_(attend(x, lengths)));
  return feed_forward_norm_(mixed + feed_forward_dropout_(feed_forward_(mixed)));
}

Tensor TransformerLayer::attend(const Tensor& x, const Tensor& lengths) const {
  const Index head_width = options_.width / options_.heads;
  const Tensor all = in_projection_(x);  // queries, keys, values
  std::vector<Tensor> heads;
  for (Index first = 0; first < options_.width; first += head_width) {
    const auto own = [&](Index kind) { return slice(all, -1, kind * options_.width + first, head_width); };
    heads.push_back(
        attention(own(0), own(1), own(2), 1 / std::sqrt(static_cast<float>(head_width)), lengths));
  }
  return out_projection_(concat(heads));
}

}  // namespace weir
