#pragma once

#include <iosfwd>
#include <span>

#include "io/flow_table.h"

namespace weir::io {

struct VerdictOptions {
  enum class Format { kJsonLines, kCsv };

  Format format = Format::kJsonLines;
  bool alerts_only = false;  ///< leaves out the flows that are called benign
};

/// Flows with their verdicts. Each span is [flows].
struct JudgedFlows {
  std::span<const Index> classes;
  std::span<const float> scores;
  std::span<const std::int32_t> sources;
  std::span<const std::int32_t> destinations;
  std::span<const std::int32_t> protocols;
  std::span<const double> times;       ///< optional
  std::span<const Index> row_numbers;  ///< optional: they count from 1 otherwise
  const FlowIdentities& identities;
};

/// Writes a line for each flow, as `docs/detect.md` describes it. Whatever the bytes of a name or an id, the
/// output is UTF-8, a JSON line is valid, and a spreadsheet takes no cell for a formula.
class VerdictWriter {
 public:
  /// Writes the header, if the format has one.
  VerdictWriter(std::ostream& out, std::vector<std::string> class_names, const VerdictOptions& options);

  /// Formats on all threads, and flushes. A failed write is an Error.
  void write(const JudgedFlows& flows);

 private:
  void append_line(std::string& text, const JudgedFlows& flows, Index row) const;

  std::ostream& out_;
  std::vector<std::string> class_names_;
  VerdictOptions options_;
  std::vector<std::string> pieces_;
};

}  // namespace weir::io
