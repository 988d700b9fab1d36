#include "models/trifusion/recent_groups.h"

#include <bit>

namespace weir {

RecentGroups::RecentGroups(Index capacity) : capacity_(capacity) {
  require(capacity >= 6, "a table of groups needs room for two flows, not ", capacity, " rows");
}

BySide<RecentGroups::Place> RecentGroups::join(std::string_view source, std::string_view destination) {
  const std::uint64_t from = std::hash<std::string_view>()(source);
  const std::uint64_t to = ~std::hash<std::string_view>()(destination);
  const Place pair = join(from * 0x9e3779b97f4a7c15ULL + std::rotl(to, 32));  // first, so it ages first
  return {join(from), join(to), pair};
}

RecentGroups::Place RecentGroups::join(std::uint64_t key) {
  auto found = by_key_.find(key);
  if (found == by_key_.end() && size() < capacity_) {
    found = by_key_.emplace(key, groups_.insert(groups_.end(), {key, {.row = size()}})).first;
  } else if (found == by_key_.end()) {
    auto entry = by_key_.extract(groups_.front().key);
    entry.key() = groups_.front().key = key;
    groups_.front().next.earlier = 0;
    found = by_key_.insert(std::move(entry)).position;
  }
  groups_.splice(groups_.end(), groups_, found->second);
  Place& next = found->second->next;
  return {next.row, next.earlier++};
}

}  // namespace weir
