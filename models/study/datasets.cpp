#include "models/study/datasets.h"

#include <algorithm>
#include <cmath>

#include "io/files.h"
#include "models/features/pick_rows.h"
#include "models/training/preparation.h"

namespace weir::study {
namespace {

namespace fs = std::filesystem;

void add_fingerprint(const fs::path& path, std::string& hashes) {
  std::error_code absent;
  if (!fs::is_directory(path, absent)) {
    hashes += join(std::hash<std::string_view>()(io::MappedFile(path).bytes()), " ");
    return;
  }
  std::vector<fs::path> inside{fs::directory_iterator(path), fs::directory_iterator()};
  std::erase_if(inside, [](const fs::path& one) {
    const bool readable = fs::is_regular_file(one) || (fs::is_directory(one) && !fs::is_symlink(one));
    return !readable || one.filename().string().starts_with('.');
  });
  std::ranges::sort(inside);
  for (const fs::path& one : inside) add_fingerprint(one, hashes);
}

}  // namespace

std::string fingerprint(std::span<const std::string> paths) {
  std::string hashes;
  for (const std::string& path : paths) add_fingerprint(path, hashes);
  return to_text(std::hash<std::string>()(hashes));
}

io::FlowTable sample_flows(const io::FlowTable& table, double share, RandomKey key) {
  if (share >= 1) return table;
  std::map<std::int32_t, std::vector<Index>> classes;
  for (Index row = 0; row < table.rows; ++row) classes[table.labels.codes[row]].push_back(row);
  std::vector<Index> rows;
  for (auto& [label, members] : classes) {
    shuffle(std::span(members), key.fork(label));
    rows.insert(rows.end(), members.begin(),
                members.begin() + std::max<Index>(std::llround(share * members.size()), 1));
  }
  std::ranges::sort(rows);

  const auto pick = [&](const auto& column) { return pick_rows(column, rows); };
  io::FlowTable sample{.layout = table.layout,
                       .rows = std::ssize(rows),
                       .columns = table.columns,
                       .sources = pick(table.sources),
                       .destinations = pick(table.destinations),
                       .has_addresses = table.has_addresses,
                       .bytes = pick(table.bytes),
                       .durations = pick(table.durations),
                       .protocols = pick(table.protocols),
                       .times = pick(table.times),
                       .labels = {table.labels.name, pick(table.labels.codes), table.labels.values},
                       .notes = table.notes};
  for (const io::NumberColumn& column : table.numbers)
    sample.numbers.push_back({column.name, pick(column.values)});
  for (const io::CategoryColumn& column : table.categories)
    sample.categories.push_back({column.name, pick(column.codes), column.values});
  return sample;
}

Datasets::Datasets(const std::vector<Dataset>& datasets, io::ReadOptions reading, Index rows,
                   NoteListener note)
    : reading_(std::move(reading)), rows_(rows), note_(std::move(note)) {
  for (const Dataset& dataset : datasets) {
    for (const std::string& path : dataset.paths) {
      std::error_code absent;
      const bool gzipped = !fs::exists(path, absent) && fs::exists(path + ".gz", absent);
      sources_[dataset.name].paths.push_back(gzipped ? path + ".gz" : path);
    }
  }
}

const std::string& Datasets::fingerprint_of(const std::string& name) {
  Source& source = sources_.at(name);
  if (!source.fingerprint.empty()) return source.fingerprint;
  for (const std::string& path : source.paths) {
    std::error_code absent;
    require(fs::is_regular_file(path, absent) || fs::is_directory(path, absent),
            "there is no file or folder ", path, "; give --data DIR, or --dataset '", name, "=PATH'");
  }
  return source.fingerprint = fingerprint(source.paths);
}

const Datasets::Flows& Datasets::read(const std::string& name, const std::string& trained_columns) {
  Source& source = sources_.at(name);
  for (const auto& [columns, flows] : source.flows) {
    if (columns == trained_columns || (!trained_columns.empty() && flows.table.columns == trained_columns))
      return flows;
  }
  if (source.failures.contains(trained_columns)) fail(source.failures[trained_columns]);
  try {
    io::ReadOptions reading = reading_;
    reading.trained_columns = trained_columns;
    note_("reading " + name);
    Flows flows{read_labelled(source.paths, reading, note_)};
    flows.leaks = leak_notes(flows.table);
    if (rows_ > 0 && rows_ < flows.table.rows)
      flows.table =
          sample_flows(flows.table, static_cast<double>(rows_) / flows.table.rows, RandomKey(0).fork("rows"));
    return source.flows[trained_columns] = std::move(flows);
  } catch (const Error& error) {
    fail(source.failures[trained_columns] = error.what());
  }
}

}  // namespace weir::study
