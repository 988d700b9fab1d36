#include "io/verdicts.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "engine/error.h"
#include "io/flows/cells.h"
#include "io/text.h"
#include "io/write_rows.h"

namespace weir::io {
namespace {

float shown_weight(const Reason& reason) { return std::round(1000 * reason.weight) / 1000; }

/// A list, with an object for each reason that has a cell.
void append_json_reasons(std::string& line, const Reasons& reasons, std::span<const std::string> names,
                         std::span<const std::string_view> cells) {
  constexpr RecordFormat kJson = RecordFormat::kJsonLines;
  line.append(R"(,"features":[)");
  for (const Reason& reason : reasons) {
    if (reason.cell == kNone) continue;
    if (!line.ends_with('[')) line.push_back(',');
    append_text(line.append(R"({"name":)"), kJson, names[reason.cell]);
    append_cell(line.append(R"(,"value":)"), kJson, cells[reason.cell]);
    append_number(line.append(R"(,"weight":)"), shown_weight(reason));
    line.push_back('}');
  }
  line.push_back(']');
}

/// Three columns for each reason, which are empty if it has no cell.
void append_csv_reasons(std::string& line, const Reasons& reasons, std::span<const std::string> names,
                        std::span<const std::string_view> cells) {
  for (const Reason& reason : reasons) {
    if (reason.cell == kNone) {
      line.append(",,,");
    } else {
      append_text(line.append(","), RecordFormat::kCsv, names[reason.cell]);
      append_cell(line.append(","), RecordFormat::kCsv, cells[reason.cell]);
      append_number(line.append(","), shown_weight(reason));
    }
  }
}

}  // namespace

RecordFields explained_fields(std::vector<std::string> names, const VerdictOptions& options) {
  for (std::size_t place = 1; options.explain && place <= Reasons().size(); ++place) {
    for (const char* name : {"feature", "value", "weight"}) names.push_back(join(name, place));
  }
  if (options.explain && !options.descriptions.empty()) names.emplace_back("description");
  return {options.format, names};
}

void append_explanation(std::string& line, const VerdictOptions& options, const JudgedFlows& flows, Index row,
                        const Reasons* reasons) {
  if (!options.explain) return;
  const bool json = options.format == RecordFormat::kJsonLines;
  const bool described = !options.descriptions.empty();
  if (reasons == nullptr) {
    if (!json) line.append(3 * Reasons().size() + (described ? 1 : 0), ',');
    return;
  }
  const auto append_reasons = json ? append_json_reasons : append_csv_reasons;
  append_reasons(line, *reasons, flows.identities.cell_names, split(flows.identities.cells[row], kCellEnd));
  if (!described) return;
  line.append(json ? R"(,"description":)" : ",");
  append_text(line, options.format, options.descriptions[flows.classes[row]]);
}

VerdictWriter::VerdictWriter(std::ostream& out, std::vector<std::string> class_names, VerdictOptions options)
    : out_(out),
      class_names_(std::move(class_names)),
      options_(std::move(options)),
      fields_(explained_fields({"row", "class", "score", "source", "source_port", "destination",
                                "destination_port", "protocol", "time", "id"},
                               options_)) {
  out_ << fields_.header;
}

void VerdictWriter::append_line(std::string& text, const JudgedFlows& flows, Index row,
                                const Reasons* reasons) const {
  const std::string& name = class_names_[flows.classes[row]];
  if (options_.alerts_only && name == kBenign) return;
  const FlowIdentities& identities = flows.identities;
  RecordLine line(text, fields_);
  const auto add_port = [&](Index port) { line.add_number_if(port != kNone, port); };
  line.add_number(flows.number(row));
  line.add_text(name);
  line.add_number(flows.scores[row]);
  line.add_text(shown_endpoint(identities.endpoints[flows.sources[row]]));
  add_port(port_of(identities.source_ports, row));
  line.add_text(shown_endpoint(identities.endpoints[flows.destinations[row]]));
  add_port(port_of(identities.destination_ports, row));
  line.add_text(identities.protocols[flows.protocols[row]]);
  flows.times.empty() ? line.add_nothing() : line.add_number(flows.times[row]);
  line.add_text(flows.id(row));
  append_explanation(text, options_, flows, row, reasons);
  line.finish();
}

void VerdictWriter::write(const JudgedFlows& flows) {
  constexpr Index kRoundFlows = 65536;  // whose reasons are held at once
  for (Index done = 0; done < std::ssize(flows.classes) && out_; done += kRoundFlows) {
    const Index count = std::min(kRoundFlows, std::ssize(flows.classes) - done);
    std::vector<Index> alerts;
    for (Index row = done; options_.explain && row < done + count; ++row) {
      if (class_names_[flows.classes[row]] != kBenign) alerts.push_back(row);
    }
    const std::vector<Reasons> reasons = alerts.empty() ? std::vector<Reasons>() : flows.explain(alerts);
    write_rows(out_, count, [&](std::string& text, Index i) {
      const auto alert = std::ranges::lower_bound(alerts, done + i);
      const bool explained = alert != alerts.end() && *alert == done + i;
      append_line(text, flows, done + i, explained ? &reasons[alert - alerts.begin()] : nullptr);
    });
  }
  flush_records(out_);
}

// The guess is no "class": a reader would take a column of that name for the label.
void write_for_labelling(std::ostream& out, RecordFormat format, std::span<const std::string> class_names,
                         const JudgedFlows& flows, std::span<const Index> rows) {
  const std::vector<std::string>& inputs = flows.identities.cell_names;
  std::vector<std::string> names{"row", "verdict", "score"};
  for (std::string& name : names) {
    while (std::ranges::count(inputs, name, column_key) > 0) name.insert(0, "weir_");
  }
  std::ranges::copy_if(inputs, std::back_inserter(names),
                       [](const std::string& name) { return !name.empty(); });
  const RecordFields fields(format, names);
  out << fields.header;
  for (const Index row : rows) {
    std::string text;
    RecordLine line(text, fields);
    line.add_number(flows.number(row));
    line.add_text(class_names[flows.classes[row]]);
    line.add_number(flows.scores[row]);
    const std::vector<std::string_view> cells = split(flows.identities.cells[row], kCellEnd);
    for (std::size_t cell = 0; cell < inputs.size(); ++cell) {
      if (!inputs[cell].empty()) line.add_cell(cells[cell]);
    }
    line.finish();
    out << text;
  }
  flush_records(out);
}

}  // namespace weir::io
