#pragma once

// Rung 3. A block owns one share of the line of `shares.h`, for one tile of columns. Its threads form teams,
// each as wide as the tile, and each team walks an equal part of the share in the batches of rung 2. What a
// team leaves open goes through shared memory to the team that closes the segment. What a block leaves open
// goes through `Pieces` to a second launch, which only segments of more than `Shares::kWhole` places need.

#include <algorithm>
#include <bit>

#include "kernels/segment/shares.h"
#include "kernels/segment/wide_loads_cuda.h"

namespace weir::kernels::gpu::aggregation {

/// Segments of up to this many places are too alike in cost to pay for the searches.
inline constexpr Index kShortSegment = 64;

/// Combines the partial results `read(0)` to `read(count - 1)` in a fixed order.
template <class Kernel, class Read>
WEIR_INLINE auto reduce_all(Index count, const Read& read) {
  using Value = decltype(read(0));
  Total<Kernel, Value> total;
  for (Index first = 0; first < count; first += kBatch<Kernel>) {
    Batch<Kernel, Value> batch(count - first);
    batch.each([&](Value& value, int i) { value = read(first + i); });
    total.take(batch.reduce());
  }
  return total.value;
}

/// The block brings a range of a list into the L2 cache, so that a batch waits for memory once and not twice.
WEIR_INLINE void prefetch([[maybe_unused]] Span<const Index> list, [[maybe_unused]] Index begin,
                          [[maybe_unused]] Index end) {
#ifdef __CUDA_ARCH__
  constexpr Index kStep = 32 / sizeof(Index);  // one sector
  for (Index i = begin + kStep * threadIdx.x; i < end && i < list.size; i += kStep * kBlockThreads)
    asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(&list[i])));
#endif
}

/// How a block's threads stand on the columns.
struct Teams {
  int lanes;  ///< of one team: a power of two, a warp at most
  unsigned tiles;

  WEIR_ANYWHERE int count() const { return kBlockThreads / lanes; }
  WEIR_INLINE int own() const { return static_cast<int>(threadIdx.x) / lanes; }
  WEIR_INLINE int lane() const { return static_cast<int>(threadIdx.x) % lanes; }
  WEIR_INLINE Index share() const { return blockIdx.x / tiles; }

  template <class At>
  WEIR_INLINE At at() const {
    return {(Index{blockIdx.x % tiles} * lanes + lane()) * kColumnsAt<At>};
  }

  /// Combines what this lane of the teams [first, end) left in shared memory.
  template <class Kernel, class Value>
  WEIR_INLINE Value combine_open(const Value* open, int first, int end) const {
    const Value* from = open + first * lanes + lane();
    return reduce_all<Kernel>(end - first, [&](Index team) { return from[team * lanes]; });
  }
};

/// Walks the positions [from, to), which start in `first`. One turn of the loop is one batch, whichever
/// segment it is in, so the teams of a warp stay in step.
///
/// It returns whether it closed `first`. That result, and the one that it leaves open, may lack other teams'
/// places, so they go to `closing` and `open`.
template <class Kernel, class At>
WEIR_INLINE bool walk(const Kernel& k, At at, Index first, Index from, Index to, ValueAt<At>& closing,
                      ValueAt<At>& open) {
  const Index head = head_at(k, at.column);
  Total<Kernel, ValueAt<At>> total;
  Index segment = first;
  Index place = Shares::place_at(from, first);
  while (segment < k.segments.count()) {
    const Index next = k.segments.offsets[segment + 1];
    const Index limit = Shares::place_at(to, segment);
    const Index left = (next < limit ? next : limit) - place;
    if (left > 0) total.take(reduce_batch(k, at, segment, head, place, left));
    place += kBatch<Kernel>;
    if (left <= kBatch<Kernel>) {
      if (next + Shares::kClosing > limit) break;
      if (segment == first) {
        closing = total.value;
      } else {
        output(k, segment).store(at, total.value);
      }
      total = {};
      place = next;
      ++segment;
    }
  }
  open = total.value;
  return segment > first;
}

template <class Kernel, class At>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks)
    reduce_shares(const __grid_constant__ Kernel k, Shares shares, Pieces pieces, Teams teams) {
  const Index share = teams.share();
  const Shares::Cut from = shares.cut_before(share);
  const Shares::Cut to = shares.cut_before(share + 1);
  const At at = teams.at<At>();
  if (threadIdx.x == 0 && at.column == 0) pieces.note(share, from, to);
  if (from.position == to.position) return;
  prefetch(k.segments.members, Shares::place_at(from.position, from.segment),
           Shares::place_at(to.position, to.segment));

  const int size = static_cast<int>(to.position - from.position);
  const int part = (size + teams.count() - 1) / teams.count();
  const auto start_of = [&](int team) { return from.position + (team * part < size ? team * part : size); };
  const int team = teams.own();
  const Index first = shares.segment_at(start_of(team), from.segment, to.segment);
  const bool has_column = at.column < k.out.columns;
  auto* open = shared_memory<ValueAt<At>>();
  ValueAt<At>& closing = open[kBlockThreads + threadIdx.x];
  const bool closed =
      has_column && walk(k, at, first, start_of(team), start_of(team + 1), closing, open[threadIdx.x]);
  __syncthreads();

  const auto open_before = [&](int end, Index segment) {
    const Index offset = shares.start(segment) - from.position;
    return teams.combine_open<Kernel>(open, offset > 0 ? static_cast<int>(offset) / part : 0, end);
  };
  if (closed) {
    const Output out =
        from.splits && first == from.segment ? Output{pieces.closing(share)} : output(k, first);
    out.store(at, combine<Kernel>(open_before(team, first), closing));
  }
  if (has_column && to.splits && team == teams.count() - 1)
    at.store(pieces.open(share), open_before(teams.count(), to.segment));
}

/// A block joins the pieces of the segment that its share closed, an equal run of them for each team.
template <class Kernel, class At>
__global__ void __launch_bounds__(kBlockThreads)
    join_pieces(const __grid_constant__ Kernel k, Shares shares, Pieces pieces, Teams teams) {
  const Index last = teams.share();
  const Index segment = pieces.closed[last];
  if (segment == kNone) return;
  const Index first = shares.start(segment) / shares.size;
  const Index run = ceil_div(last + 1 - first, teams.count());
  const Index begin = first + teams.own() * run;
  const At at = teams.at<At>();
  const bool has_column = at.column < k.out.columns;
  auto* open = shared_memory<ValueAt<At>>();
  if (has_column) {
    open[threadIdx.x] = reduce_all<Kernel>(begin + run <= last ? run : last + 1 - begin,
                                           [&](Index i) { return at(pieces.towards(last, begin + i)); });
  }
  __syncthreads();
  if (has_column && teams.own() == 0)
    output(k, segment).store(at, teams.combine_open<Kernel>(open, 0, teams.count()));
}

/// A small input gets narrow tiles, so that one long segment still spreads over many teams and blocks.
inline Teams teams_for(Index threads_per_row, Index positions) {
  const Index most = positions <= 32768 ? 8 : kWarpSize;
  const auto lanes = std::bit_ceil(static_cast<unsigned>(std::min(threads_per_row, most)));
  return {static_cast<int>(lanes), static_cast<unsigned>(ceil_div(threads_per_row, lanes))};
}

/// A team's part is from 2 to 16 batches, as long as leaves a large card enough blocks. It follows from the
/// shapes alone, so every card adds in the same order.
inline Index share_size(Teams teams, Index positions) {
  constexpr Index kEnoughBlocks = 2048;
  return teams.count() *
         std::clamp<Index>(positions * teams.tiles / (kEnoughBlocks * teams.count()), 16, 128);
}

template <class Kernel>
void equal_shares(Stream stream, const Kernel& k) {
  if (k.segments.longest <= kShortSegment || k.out.size() == 0) return wide_loads(stream, k);
  PathLog::note("segment/equal_shares");
  with_lanes(takes_quads(k), [&]<class At>(At) {
    const Index positions = Shares::line_length(k.segments);
    const Teams teams = teams_for(k.out.columns / kColumnsAt<At>, positions);
    const Shares shares(k.segments, share_size(teams, positions));
    const PieceScratch scratch(stream, shares, k.out.columns);
    const cuda::LaunchShape shape{shares.count * teams.tiles, kBlockThreads,
                                  2 * kBlockThreads * sizeof(ValueAt<At>)};
    launch(reduce_shares<Kernel, At>, shape, stream, k, shares, scratch.pieces, teams);
    if (shares.may_split) launch(join_pieces<Kernel, At>, shape, stream, k, shares, scratch.pieces, teams);
  });
}

}  // namespace weir::kernels::gpu::aggregation
