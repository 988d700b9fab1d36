// What a kernel calls to reach the other threads of its block.

#include <bit>

#include "block.h"
#include "failure.h"

namespace weir::emulator {
namespace {

struct ShuffleOperand {
  std::uint64_t given;
  unsigned offset;
  int width;
  std::uint64_t taken = 0;
};

/// A lane whose source would lie beyond its group of `width` lanes keeps its own value.
unsigned source_lane(Shuffle kind, unsigned lane, unsigned offset, unsigned width) {
  const unsigned first = lane & ~(width - 1);
  const unsigned end = first + width;
  offset %= warpSize;
  switch (kind) {
    case Shuffle::kIndex:
      return first + (offset & (width - 1));
    case Shuffle::kXor:
      return (lane ^ offset) < end ? lane ^ offset : lane;
    case Shuffle::kDown:
      return lane + offset < end ? lane + offset : lane;
    case Shuffle::kUp:
      return lane >= first + offset ? lane - offset : lane;
  }
  return lane;
}

template <Shuffle kKind>
void apply_shuffle(const WarpOperation::Operands& lanes) {
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    auto* own = static_cast<ShuffleOperand*>(lanes[lane]);
    if (!own) continue;
    const auto width = static_cast<unsigned>(own->width);
    demand(std::has_single_bit(width) && width <= warpSize, cudaErrorLaunchFailure, "a shuffle has width ",
           own->width, ", which is not a power of two up to 32");
    const auto* source =
        static_cast<const ShuffleOperand*>(lanes[source_lane(kKind, lane, own->offset, width)]);
    own->taken = source ? source->given : ~std::uint64_t{0};  // Undefined on a GPU, so NaN here.
  }
}

void apply_ballot(const WarpOperation::Operands& lanes) {
  unsigned votes = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane) {
    if (lanes[lane]) votes |= *static_cast<unsigned*>(lanes[lane]) << lane;
  }
  for (void* vote : lanes) {
    if (vote) *static_cast<unsigned*>(vote) = votes;
  }
}

constexpr WarpOperation kShuffles[] = {{"__shfl_sync", apply_shuffle<Shuffle::kIndex>},
                                       {"__shfl_xor_sync", apply_shuffle<Shuffle::kXor>},
                                       {"__shfl_down_sync", apply_shuffle<Shuffle::kDown>},
                                       {"__shfl_up_sync", apply_shuffle<Shuffle::kUp>}};
constexpr WarpOperation kBallot{"__ballot_sync", apply_ballot};
constexpr WarpOperation kSync{
    .name = "__syncwarp", .apply = [](const WarpOperation::Operands&) {}, .excuses_exited = true};

}  // namespace

void* shared_memory() { return BlockRunner::of_caller().shared_memory(); }

std::uint64_t shuffle_bits(Shuffle kind, unsigned mask, std::uint64_t bits, unsigned offset, int width,
                           Site site) {
  ShuffleOperand operand{bits, offset, width};
  BlockRunner::of_caller().wait_for_warp(kShuffles[static_cast<int>(kind)], mask, &operand, site);
  return operand.taken;
}

}  // namespace weir::emulator

using namespace weir::emulator;

void __syncthreads(Site site) { BlockRunner::of_caller().wait_for_block(site); }

// Of the warp's operations, only this one orders memory.
void __syncwarp(unsigned mask, Site site) {
  BlockRunner& block = BlockRunner::of_caller();
  block.warp_ordering().release();
  block.wait_for_warp(kSync, mask, nullptr, site);
  block.warp_ordering().acquire();
  // A lane that ran on to the next __syncwarp now would publish too much to the lanes behind it.
  if (under_tsan()) block.wait_for_warp(kSync, mask, nullptr, site);
}

unsigned __ballot_sync(unsigned mask, int predicate, Site site) {
  unsigned vote = predicate != 0;
  BlockRunner::of_caller().wait_for_warp(kBallot, mask, &vote, site);
  return vote;
}
