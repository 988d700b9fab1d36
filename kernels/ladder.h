#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/kernel.h"

// A family's ladder is the steps from a naive CUDA kernel to the one that ships. The lower rungs are in
// `kernels/FAMILY/ladder/`, which only tests and benchmarks link. Each ends by naming its code:
//
//     const Rung kRung("lstm/product_then_gates", forward, backward);
//
// Ops then run on it within the scope of a `ScopedRung`.

namespace weir::kernels {

class Rung {
 public:
  /// Takes one function for each kernel that the rung replaces.
  template <class... Kernels>
  explicit Rung(std::string_view name, void (*... code)(Stream, const Kernels&))
      : use_([=](bool used) { ((rung_in_use<Kernels> = used ? code : nullptr), ...); }) {
    all()[name] = this;
  }

  /// Of every rung that this program links, sorted.
  static std::vector<std::string> names() {
    std::vector<std::string> found;
    for (const auto& [name, rung] : all()) found.emplace_back(name);
    return found;
  }

 private:
  friend class ScopedRung;

  static std::map<std::string_view, const Rung*>& all() {
    static std::map<std::string_view, const Rung*> rungs;
    return rungs;
  }

  std::function<void(bool)> use_;
};

/// An empty name leaves the shipped code in place. Scopes for one kernel do not nest.
class ScopedRung {
 public:
  explicit ScopedRung(std::string_view name) {
    if (name.empty()) return;
    require(Rung::all().contains(name), "there is no rung named ", name);
    rung_ = Rung::all().at(name);
    rung_->use_(true);
  }
  ~ScopedRung() {
    if (rung_ != nullptr) rung_->use_(false);
  }
  ScopedRung(const ScopedRung&) = delete;
  ScopedRung& operator=(const ScopedRung&) = delete;

 private:
  const Rung* rung_ = nullptr;
};

/// While it lives, it collects the paths that kernels say they take.
class PathLog {
 public:
  PathLog() { current = this; }
  ~PathLog() { current = nullptr; }
  PathLog(const PathLog&) = delete;
  PathLog& operator=(const PathLog&) = delete;

  /// Host code calls this where it has chosen between paths.
  static void note(std::string_view path) {
    if (current != nullptr && std::ranges::count(current->paths, path) == 0)
      current->paths.emplace_back(path);
  }

  std::vector<std::string> paths;  ///< each once, in the order of first use

 private:
  static inline PathLog* current = nullptr;
};

}  // namespace weir::kernels
