#include "io/verdicts.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <ostream>

#include "engine/error.h"
#include "engine/threads.h"
#include "io/csv.h"

namespace weir::io {
namespace {

using Format = VerdictOptions::Format;

constexpr std::array<std::string_view, 10> kFields = {
    "row",      "class", "score", "source", "source_port", "destination", "destination_port",
    "protocol", "time",  "id"};

/// Appends the values of `kFields`, in turn. JSON leaves an absent one out, and CSV leaves its cell empty.
class Line {
 public:
  Line(std::string& text, Format format) : text_(text), json_(format == Format::kJsonLines) {}

  void add_nothing() {
    if (!json_) text_.push_back(',');
    ++field_;
  }

  /// In the fewest digits that read back the same.
  void add_number(auto value) {
    start_field();
    std::array<char, 32> digits{};
    text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }

  void add_text(std::string_view value) {
    if (value.empty()) {
      add_nothing();
      return;
    }
    start_field();
    if (json_ && is_plain(value)) {
      text_.append(1, '"').append(value).push_back('"');
    } else if (json_) {
      text_.append(json_string(value));
    } else {
      append_csv_text(text_, value);
    }
  }

  void add_port(std::span<const std::int32_t> ports, Index row) {
    ports.empty() || ports[row] == kNone ? add_nothing() : add_number(ports[row]);
  }

  void finish() { text_.append(json_ ? "}\n" : "\n"); }

 private:
  void start_field() {
    if (json_) {
      text_.append(field_ == 0 ? "{\"" : ",\"").append(kFields[field_]).append("\":");
    } else if (field_ > 0) {
      text_.push_back(',');
    }
    ++field_;
  }

  std::string& text_;
  bool json_;
  std::size_t field_ = 0;
};

}  // namespace

VerdictWriter::VerdictWriter(std::ostream& out, std::vector<std::string> class_names,
                             const VerdictOptions& options)
    : out_(out), class_names_(std::move(class_names)), options_(options) {
  if (options.format != Format::kCsv) return;
  std::string header;
  Line line(header, options.format);
  for (const std::string_view field : kFields) line.add_text(field);
  line.finish();
  out_ << header;
}

void VerdictWriter::append_line(std::string& text, const JudgedFlows& flows, Index row) const {
  const std::string& name = class_names_[flows.classes[row]];
  if (options_.alerts_only && name == kBenign) return;
  const FlowIdentities& identities = flows.identities;
  Line line(text, options_.format);
  line.add_number(flows.row_numbers.empty() ? row + 1 : flows.row_numbers[row]);
  line.add_text(name);
  line.add_number(flows.scores[row]);
  line.add_text(identities.endpoints[flows.sources[row]]);
  line.add_port(identities.source_ports, row);
  line.add_text(identities.endpoints[flows.destinations[row]]);
  line.add_port(identities.destination_ports, row);
  line.add_text(identities.protocols[flows.protocols[row]]);
  flows.times.empty() ? line.add_nothing() : line.add_number(flows.times[row]);
  line.add_text(identities.ids.empty() ? "" : identities.ids[row]);
  line.finish();
}

void VerdictWriter::write(const JudgedFlows& flows) {
  constexpr Index kPieceFlows = 1024;
  const Index round_flows = kPieceFlows * 8 * thread_count();
  for (Index done = 0; done < std::ssize(flows.classes) && out_; done += round_flows) {
    const Index count = std::min(round_flows, std::ssize(flows.classes) - done);
    pieces_.resize(ceil_div(count, kPieceFlows));
    parallel_for(count, kPieceFlows, [&](Index begin, Index end) {
      std::string text = std::move(pieces_[begin / kPieceFlows]);  // neighbours there share a cache line
      text.clear();
      for (Index row = done + begin; row < done + end; ++row) append_line(text, flows, row);
      pieces_[begin / kPieceFlows] = std::move(text);
    });
    for (const std::string& piece : pieces_) out_ << piece;
  }
  if (!out_.flush()) fail("cannot write the verdicts: ", std::strerror(errno));
}

}  // namespace weir::io
