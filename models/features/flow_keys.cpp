#include "models/features/flow_keys.h"

#include <algorithm>

#include "kernels/batch/flow_keys.h"

namespace weir {
namespace {

Tensor new_indices(const Tensor& like, Index count) {
  return Tensor::empty(like.stream(), {count}, DType::kIndex);
}

BySide<Tensor> number_keys(const Tensor& sources, const Tensor& destinations) {
  BySide<Tensor> keys;
  for (Tensor& side : keys) side = new_indices(sources, sources.count());
  run(stream_of(sources, destinations),
      kernels::NumberKeys{sources.span<Index>(),
                          destinations.span<Index>(),
                          {keys[0].span<Index>(), keys[1].span<Index>(), keys[2].span<Index>()}});
  return keys;
}

Groups group(const Tensor& keys) { return Groups::by_key(keys, keys.count() / 2); }

}  // namespace

Tensor endpoints_of(std::span<const std::int32_t> column, std::span<const Index> rows) {
  Tensor picked = Tensor::empty(Stream(), {std::ssize(rows)}, DType::kIndex);
  std::ranges::transform(rows, picked.span<Index>().data, [&](Index row) { return column[row]; });
  return picked;
}

BySide<Groups> group_by_endpoints(const Tensor& sources, const Tensor& destinations) {
  const BySide<Tensor> keys = number_keys(sources, destinations);
  return {group(keys[0]), group(keys[1]), group(keys[2])};
}

NeighbourSampler::NeighbourSampler(const Tensor& sources, const Tensor& destinations, Index neighbours,
                                   RandomKey key)
    : neighbours_(neighbours), key_(key) {
  const BySide<Tensor> keys = number_keys(sources, destinations);
  sides_ = {group(keys[0]), group(keys[1])};
}

NeighbourSampler::Drawn NeighbourSampler::draw(const Tensor& flows) const {
  const Tensor& all = sides_[0].keys;
  const Index count = (flows ? flows : all).count();
  Drawn drawn{new_indices(all, count * neighbours_), new_indices(all, count)};
  const auto lists = [&](int side) {
    return kernels::DrawNeighbours::Lists{sides_[side].keys.span<Index>(), sides_[side].rows.view()};
  };
  run(stream_of(all, flows), kernels::DrawNeighbours{lists(0),
                                                     lists(1),
                                                     key_,
                                                     flows.span<Index>(),
                                                     {drawn.flows.span<Index>().data, count, neighbours_},
                                                     drawn.counts.span<Index>()});
  return drawn;
}

}  // namespace weir
