#pragma once

#include <array>
#include <span>
#include <string_view>

namespace weir {

struct KnownAttack {
  std::array<std::string_view, 3> names;  ///< as datasets spell it; a verdict uses the first
  std::string_view description;           ///< completes "This is abnormal network traffic characterized as"
};

/// The attack classes of NSL-KDD, UNSW-NB15, ToN-IoT, BoT-IoT, CICIDS2017, CSE-CIC-IDS2018 and IoT-23.
std::span<const KnownAttack> known_attacks();

/// Those datasets' finer kinds of the same attacks. They would crowd the mean of the attack texts, so a model
/// has one only if it trains on it.
std::span<const KnownAttack> known_variants();

}  // namespace weir
