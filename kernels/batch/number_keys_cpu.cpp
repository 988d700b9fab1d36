// A thread owns one side, and a hash table of its values' first flows.

#include <vector>

#include "kernels/batch/flow_keys.h"

#include "kernels/portable.h"

WEIR_BEGIN_KERNELS

inline void number_side(const NumberKeys& k, int side) {
  const int bits = k.table_bits();
  const Span<Index> keys = k.keys[side];
  std::vector<std::int32_t> table(Index{1} << bits, kNone);
  std::vector<bool> shared(keys.size);
  for (Index flow = 0; flow < keys.size; ++flow) {  // a key is at first the group's first flow
    keys[flow] = kNone;
    if (k.sources[flow] == kNone) continue;
    const std::uint64_t value = k.value(side, flow);
    Index slot = NumberKeys::home(value, bits);
    while (table[slot] != kNone && k.value(side, table[slot]) != value)
      slot = (slot + 1) & (std::ssize(table) - 1);
    if (table[slot] == kNone) table[slot] = static_cast<std::int32_t>(flow);
    keys[flow] = table[slot];
    shared[keys[flow]] = keys[flow] != flow;
  }
  for (Index flow = 0, count = 0; flow < keys.size; ++flow) {
    if (keys[flow] == flow) {
      keys[flow] = shared[flow] ? count++ : Side::kAlone;
    } else if (keys[flow] != kNone) {
      keys[flow] = keys[keys[flow]];
    }
  }
}

inline void execute(Target, Stream, const NumberKeys& k) {
  parallel_for(3, grain_for(16 * k.sources.size), [&](Index begin, Index end) {
    for (Index side = begin; side < end; ++side) number_side(k, static_cast<int>(side));
  });
}

WEIR_END_KERNELS

WEIR_KERNEL(NumberKeys)
