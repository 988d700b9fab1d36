#pragma once

#include <cstdint>
#include <list>
#include <string_view>
#include <unordered_map>

#include "autograd/ops/flow_relation.h"

namespace weir {

/// Gives a row of a bounded table to each source, destination and pair of a stream. When the table is full,
/// the group that has been quiet for longest gives up its row.
class RecentGroups {
 public:
  struct Place {
    Index row = 0;
    Index earlier = 0;  ///< flows that joined the group before; at 0 the row holds nothing of this group
  };

  explicit RecentGroups(Index capacity);

  /// Counts one more flow. A pair never outlives either of its hosts, so its flows are always among theirs.
  BySide<Place> join(std::string_view source, std::string_view destination);

  Index size() const { return std::ssize(groups_); }
  Index capacity() const { return capacity_; }

 private:
  struct Group {
    std::uint64_t key;  // a hash, so that a long name takes no more room
    Place next;
  };

  Place join(std::uint64_t key);

  Index capacity_;
  std::list<Group> groups_;  // the most recent last
  std::unordered_map<std::uint64_t, std::list<Group>::iterator> by_key_;
};

}  // namespace weir
