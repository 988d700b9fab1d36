#include "io/flows/infer.h"

#include <fnmatch.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "io/flows/cells.h"
#include "io/flows/choices.h"
#include "io/flows/times.h"

namespace weir::io {
namespace {

// The usual names of columns, the likeliest first: patterns over a column's key without its underscores.
constexpr std::string_view kLabels =
    "attackcat attackcategory attacktype attackname attack detailedlabel label labels class target "
    "groundtruth isattack ismalicious malicious isanomaly anomaly outcome y *label";
constexpr std::string_view kLabelsAtAPinch = "category type";
constexpr std::string_view kAboutLabels =
    "*label* *attack* *malicious* *malware* *benign* *anomal* *threat* *intrusion* *predict* *verdict* "
    "*category class classname classid subclass family difficulty* dataset split fold";
constexpr std::string_view kSources =
    "srcip sourceip *srcaddr* sourceaddr* sourceip* srcip[4a]* saddr ipsrc idorigh srchost sourcehost "
    "clientip src source sa from";
constexpr std::string_view kDestinations =
    "dstip destip destinationip *dstaddr* destaddr* destinationaddr* destinationip* dstip[4a]* daddr "
    "ipdst idresph dsthost desthost destinationhost serverip dst dest destination da to";
constexpr std::string_view kSourcePorts =
    "srcport sourceport sport l4srcport idorigp *srcport source*port clientport sp spt";
constexpr std::string_view kDestinationPorts =
    "dstport destport destinationport dport dsport l4dstport idrespp *dstport destination*port serverport dp "
    "dpt port";
constexpr std::string_view kProtocols = "protocol proto protocoltype protocolidentifier ipproto pr";
constexpr std::string_view kTimes =
    "timestamp starttime stime ts flowstart* start time datetime *firstseen* firstswitched date";
constexpr std::string_view kAboutTimes =
    "*timestamp* endtime ltime lasttime flowend* end te *lastseen* lastswitched";
constexpr std::string_view kIds =
    "flowid uid id uuid guid pkseqid index idx seq no row rownumber rowid recordid unnamed*";
constexpr std::string_view kDurations = "duration dur flowduration* duration* td";
constexpr std::string_view kSizes = "bytes totbytes totalbytes bidirectionalbytes octets";
constexpr std::string_view kOneWaySizes =
    "[sd]bytes srcbytes dstbytes inbytes outbytes bytesin bytesout bytessent bytesreceived origbytes "
    "respbytes [io]byt";
constexpr std::string_view kMeasures =
    "*byte* *pkt* *packet* *dur* *len* *size* *count* *rate* *flag* *state* service *ttl*";
constexpr std::string_view kProse = "comment* note notes description remark* message msg info payload";

/// Fewer rows show no pattern.
constexpr Index kTellingRows = 20;

/// The position of the first of `patterns` that the column fits, or kNone.
Index rank_in(std::string_view patterns, const std::string& column) {
  const std::string joined = replace_all(column, "_", "");
  Index rank = 0;
  for (const std::string_view pattern : split(patterns, ' ')) {
    if (fnmatch(std::string(pattern).c_str(), joined.c_str(), 0) == 0) return rank;
    ++rank;
  }
  return kNone;
}

bool fits(std::string_view patterns, const std::string& column) { return rank_in(patterns, column) != kNone; }

/// What the filled cells of a column look like.
struct Profile {
  Index filled = 0;
  Index different = 0;
  Index numbers = 0;  ///< also those with thousands separators, so that parsing names them
  Index addresses = 0;
  Index times = 0;  ///< dates, and numbers that are Unix times of this century
  Index spaces = 0;
  bool counts_rows = false;

  bool mostly(Index count) const { return 2 * count > filled; }
};

bool is_recent_time(std::string_view cell) {
  const std::optional<Moment> moment = parse_time(cell, decimal_mark_in(cell));
  return moment && (!is_number(cell) || (9.4e8 < moment->seconds && moment->seconds < 2.5e9));
}

/// Whole numbers that all differ, and that rise or leave few gaps.
bool counts_rows(std::vector<double> values) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (std::ssize(values) < kTellingRows || !std::ranges::all_of(values, is_whole)) return false;
  const bool rises = std::ranges::is_sorted(values);
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end() &&
         (rises || values.back() - values.front() < 2 * static_cast<double>(values.size()));
}

Profile profile_of(const Sample& sample, std::size_t column) {
  Profile profile;
  Dictionary different;
  std::vector<double> values;
  for (const std::vector<std::string>& row : sample) {
    const std::string& cell = row[column];
    if (is_blank(cell)) continue;
    ++profile.filled;
    different.code(cell);
    const std::optional<double> number = parse_port(cell, '.');
    const bool address = !number && is_address(cell);
    const bool time = !address && is_recent_time(cell);
    const bool grouped = cell.find_first_not_of("0123456789+-.,' \u00A0\u202F\u2212") == std::string::npos &&
                         std::ranges::any_of(cell, is_digit);
    if (number) values.push_back(*number);
    profile.numbers += number || is_number(cell) || (grouped && !address && !time);
    profile.addresses += address;
    profile.times += time;
    profile.spaces += std::ranges::count(cell, ' ');
  }
  profile.different = different.size();
  profile.counts_rows = values.size() == sample.size() && counts_rows(std::move(values));
  return profile;
}

class Inference {
 public:
  Inference(const Columns& columns, const Sample& sample, ReadOptions& choices) : choices_(choices) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      open_.emplace(columns[column], profile_of(sample, column));
    }
    for (const auto* typed : {&choices.numbers, &choices.categories, &choices.ignore}) {
      for (const std::string& column : *typed) open_.erase(column_key(column));
    }
    for (const std::string* column : {&choices.label, &choices.source, &choices.destination,
                                      &choices.source_port, &choices.time, &choices.id}) {
      if (!column->empty()) open_.erase(column_key(*column));
    }
  }

  std::vector<std::string> run() && {
    take_roles();
    for (const auto& [column, profile] : open_) {
      if (const std::string_view reason = reason_to_ignore(column, profile); !reason.empty()) {
        choices_.ignore.push_back(column);
        ignored_.push_back(join(quote(column), " (", reason, ")"));
      } else {
        add_feature(column, profile);
      }
    }
    choose_edge_weights();

    std::vector<std::string> notes = {
        "no known layout, so the columns were inferred; --columns FILE.toml or flags override that"};
    for (const auto& [title, items] : {std::pair{"roles: ", &roles_},
                                       {"numbers: ", &choices_.numbers},
                                       {"categories: ", &choices_.categories},
                                       {"not features: ", &ignored_}}) {
      if (!items->empty()) notes.push_back(title + listed(*items));
    }
    return notes;
  }

 private:
  /// The open column with the likeliest name among those whose cells pass `test`.
  std::string likeliest(std::string_view patterns, const auto& test) const {
    std::string best;
    for (const auto& [column, profile] : open_) {
      const Index rank = rank_in(patterns, column);
      if (rank != kNone && test(profile) && (best.empty() || rank < rank_in(patterns, best))) best = column;
    }
    return best;
  }
  std::string likeliest(std::string_view patterns) const {
    return likeliest(patterns, [](const Profile&) { return true; });
  }

  /// Keeps what the user chose.
  void give(std::string& role, std::string_view title, const std::string& column, bool is_feature = false) {
    if (role.empty()) role = column;
    if (role.empty()) return;
    roles_.push_back(join(title, " ", quote(role)));
    if (!is_feature) open_.erase(column_key(role));
  }

  void take_roles() {
    const std::string label = likeliest(kLabels);
    give(choices_.label, "label", label.empty() ? likeliest(kLabelsAtAPinch) : label);
    const std::string source = choices_.source.empty() ? likeliest(kSources) : choices_.source;
    const std::string destination =
        choices_.destination.empty() ? likeliest(kDestinations) : choices_.destination;
    if (!source.empty() && !destination.empty()) {
      give(choices_.source, "source", source);
      give(choices_.destination, "destination", destination);
    }
    give(choices_.source_port, "source port", likeliest(kSourcePorts));
    give(choices_.destination_port, "destination port", likeliest(kDestinationPorts), true);
    give(choices_.protocol, "protocol", likeliest(kProtocols), true);

    const auto has_dates = [](const Profile& profile) { return profile.mostly(profile.times); };
    std::string time = likeliest(kTimes, has_dates);
    if (time.empty()) time = likeliest("timestamp ts starttime stime");
    if (time.empty())
      time =
          likeliest("*", [&](const Profile& profile) { return has_dates(profile) && profile.numbers == 0; });
    give(choices_.time, "time", time);
    give(choices_.id, "id", likeliest(kIds));
  }

  std::string_view reason_to_ignore(const std::string& column, const Profile& profile) const {
    if (column.empty()) return "no name";
    if (column == column_key(choices_.protocol) || column == column_key(choices_.destination_port)) return {};
    if (fits(kLabels, column) || fits(kLabelsAtAPinch, column) || fits(kAboutLabels, column))
      return "named like a label";
    if (fits(kSources, column) || fits(kDestinations, column) || column.ends_with("_ip") ||
        profile.mostly(profile.addresses))
      return "an address";
    if (fits(kSourcePorts, column)) return "a source port";
    const bool measure = fits(kMeasures, column);
    if (fits(kTimes, column) || fits(kAboutTimes, column))
      return profile.mostly(profile.times) ? "a time" : "named like a time, but holds no dates";
    if (10 * profile.times > 9 * profile.filled && (!measure || profile.numbers == 0)) return "a time";
    if (fits(kIds, column) || column.ends_with("_id") || (profile.counts_rows && !measure)) return "an id";
    if (profile.filled == 0) return "empty in the first rows";
    if (profile.mostly(profile.numbers)) return {};
    const bool varied = profile.filled >= kTellingRows && profile.mostly(profile.different);
    return varied || profile.spaces >= 3 * profile.filled || fits(kProse, column) ? "free text or an id" : "";
  }

  void add_feature(const std::string& column, const Profile& profile) {
    const bool number = profile.mostly(profile.numbers) && column != column_key(choices_.protocol);
    if (number) choices_.numbers.push_back(column);
    if (!number || column == column_key(choices_.destination_port)) choices_.categories.push_back(column);
  }

  void choose_edge_weights() {
    std::erase_if(open_,
                  [&](const auto& open) { return std::ranges::count(choices_.numbers, open.first) == 0; });
    give(choices_.duration, "duration", likeliest(kDurations), true);
    if (!choices_.bytes.empty()) return;
    const std::string total = likeliest(kSizes);
    for (const auto& [column, profile] : open_) {
      if (total.empty() ? fits(kOneWaySizes, column) : column == total) choices_.bytes.push_back(column);
    }
  }

  ReadOptions& choices_;
  std::map<std::string, Profile> open_;  ///< by name, so that the order of the columns changes nothing
  std::vector<std::string> roles_;
  std::vector<std::string> ignored_;
};

/// Whether each class has one value, and not all the same one.
bool follows_from(const CategoryColumn& labels, const auto& value_of) {
  std::vector<std::optional<std::int32_t>> values(labels.values.size());
  std::optional<std::int32_t> last;
  bool varies = false;
  for (std::size_t row = 0; row < labels.codes.size(); ++row) {
    if (labels.codes[row] == kNone) continue;
    std::optional<std::int32_t>& known = values[labels.codes[row]];
    if (known.value_or(value_of(row)) != value_of(row)) return false;
    varies |= last.value_or(value_of(row)) != value_of(row);
    last = known = value_of(row);
  }
  return varies;
}

/// Whether the benign flows have one value, which no attack has: a finer list of attacks.
bool refines(const CategoryColumn& labels, const CategoryColumn& column) {
  const auto benign = std::ranges::find(labels.values, kBenign) - labels.values.begin();
  const auto first = std::ranges::find(labels.codes, benign);
  if (first == labels.codes.end() || labels.values.size() < 2) return false;
  const std::int32_t value = column.codes[first - labels.codes.begin()];
  return std::ranges::equal(labels.codes, column.codes, [&](auto label, auto code) {
    return label == kNone || (label == benign) == (code == value);
  });
}

}  // namespace

std::vector<std::string> infer_columns(const Columns& columns, const Sample& sample, ReadOptions& choices) {
  choices.layout = kTable;
  return Inference(columns, sample, choices).run();
}

Layout table_layout(const ReadOptions& choices) {
  Layout layout = with_choices({.name = kTable}, choices);
  std::ranges::sort(layout.features, {}, [](const Layout::Feature& feature) { return feature.name.keys[0]; });
  for (const std::string& column : choices.ignore) {
    if (fits(kLabels, column) && !choices.label.empty()) layout.labels.emplace_back(column);
  }
  layout.source.stand_in = {layout.protocol};
  layout.destination.stand_in = {layout.destination.port.empty() ? Name("service") : layout.destination.port};
  return layout;
}

void drop_label_copies(FlowTable& table, const Columns& kept, ReadOptions& choices) {
  if (std::ssize(table.labels.codes) - std::ranges::count(table.labels.codes, kNone) < kTellingRows) return;
  const auto drop_if = [&](const std::string& column, bool is_copy) {
    const bool has_role =
        column == column_key(choices.protocol) || column == column_key(choices.destination_port);
    if (!is_copy || has_role || fits(kMeasures, column) || fits(kDurations, column) || fits(kSizes, column) ||
        fits(kOneWaySizes, column) || std::ranges::count(kept, column, column_key) > 0)
      return false;
    std::erase(choices.numbers, column);
    std::erase(choices.categories, column);
    choices.ignore.push_back(column);
    table.notes.push_back(
        join("the column ", quote(column),
             " only repeats the label, so it is no feature; to keep it, pass --number or --category"));
    return true;
  };
  std::erase_if(table.numbers, [&](const NumberColumn& column) {
    const auto bits = [&](std::size_t row) { return std::bit_cast<std::int32_t>(column.values[row]); };
    return drop_if(column.name, follows_from(table.labels, bits));
  });
  std::erase_if(table.categories, [&](const CategoryColumn& column) {
    const auto code = [&](std::size_t row) { return column.codes[row]; };
    return drop_if(column.name, follows_from(table.labels, code) || refines(table.labels, column));
  });
}

}  // namespace weir::io
