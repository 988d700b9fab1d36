#include "models/layers/sage.h"

namespace weir {

Neighbourhood Neighbourhood::with_senders(const Tensor& senders) const {
  Neighbourhood quieter = *this;
  if (relation) quieter.relation.emplace(relation->sides, senders);
  if (sample) quieter.sample->senders = senders;
  return quieter;
}

SageConv::SageConv(const Module& module, Index in, Index out, Aggregator aggregator)
    : reduce_(aggregator == Aggregator::kMax ? Reduce::kMax : Reduce::kMean),
      linear_(module, in + (aggregator == Aggregator::kLstm ? round_up(out, 2) : in), out) {
  if (aggregator == Aggregator::kLstm) lstm_.emplace(module / "lstm", BiLstm::Options{in, ceil_div(out, 2)});
}

Tensor SageConv::operator()(const Tensor& x, const Neighbourhood& neighbours) const {
  if (!lstm_) return update(x, aggregate(x, neighbours.relation.value(), reduce_));
  const Neighbourhood::Sample& sample = neighbours.sample.value();
  return update(x, read_sample(gather(sample.senders ? x * sample.senders : x, sample.drawn), sample.counts));
}

Tensor SageConv::read_sample(const Tensor& rows, const Tensor& counts) const {
  const Index flows = counts.count();
  const Tensor steps = lstm_.value()(rows.view({flows, rows.rows() / flows, rows.columns()}), counts);
  const Index half = steps.columns() / 2;
  const Tensor sequences = steps.view({flows, steps.count() / flows});
  return concat(
      {slice(sequences, -1, sequences.columns() - 2 * half, half), slice(sequences, -1, half, half)});
}

}  // namespace weir
