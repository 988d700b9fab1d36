// A file's way: bytes to chunks of lines (line_source), lines to cells (record), cells to columns by their
// role in a layout (schema, parse_chunk), and chunks to one table (table_builder).
#include "io/read_flows.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <optional>
#include <utility>

#include "engine/threads.h"
#include "io/flows/table_builder.h"

namespace weir::io {
namespace {

namespace fs = std::filesystem;

struct Input {
  std::string path;
  Index stored_bytes = 0;  ///< 0 for a pipe
  bool in_folder = false;
};

Input input_at(const fs::path& path, bool in_folder) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  return {path.string(), error ? 0 : static_cast<Index>(size), in_folder};
}

/// Adds the files in and under a folder, by name, leaving out hidden ones.
void add_folder(const std::string& folder, std::vector<Input>& inputs) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::error_code broken_link;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(broken_link) || broken_link) {
      files.push_back(entry->path());
    }
  }
  require(!error, folder, ": cannot list it: ", error.message());
  require(!files.empty(), folder, ": the folder has no files");
  std::ranges::sort(files);
  for (const fs::path& file : files) inputs.push_back(input_at(file, true));
}

/// A chunk on its way. Its error waits for its turn, so the first fault in the file is the one reported.
struct Job {
  TextChunk text;
  Index stored_bytes_read = 0;
  ParsedChunk parsed;
  std::exception_ptr error;
};
using Batch = std::vector<Job>;

void read_batch(LineSource& source, Batch& batch) {
  batch.resize(4 * static_cast<std::size_t>(thread_count()));
  for (std::size_t filled = 0; filled < batch.size(); ++filled) {
    try {
      if (source.read(batch[filled].text)) {
        batch[filled].stored_bytes_read = source.stored_bytes_read();
      } else {
        batch.resize(filled);
      }
    } catch (const Error&) {
      batch[filled].error = std::current_exception();
      batch.resize(filled + 1);
    }
  }
}

void parse(Job& job, const Schema& schema) {
  try {
    if (!job.error) job.parsed = parse_chunk(job.text, schema);
  } catch (const Error&) {
    job.error = std::current_exception();
  }
}

class Reader {
 public:
  Reader(const ReadOptions& options, Index stored_bytes) : options_(options), stored_bytes_(stored_bytes) {}

  void read(const Input& input) {
    try {
      read_file(input.path);
    } catch (const NotFlows& error) {
      if (!input.in_folder) throw;
      if (first_refusal_.empty()) first_refusal_ = error.what();
      notes_.push_back(join("left out ", error.what()));
    }
    stored_bytes_done_ += input.stored_bytes;
  }

  FlowTable finish() && {
    require(builder_ && builder_->rows() > 0, "no file holds flows; ", first_refusal_);
    require(unlabelled_.count == 0 || unlabelled_.count == builder_->rows(), unlabelled_.first,
            ": the flow has no label, though others have; label all flows or none");
    if (!with_addresses_.empty() && !without_addresses_.empty()) {
      notes_.push_back(join(with_addresses_, " has addresses and ", without_addresses_,
                            " has none; where there are none, protocols and ports stand in for them"));
    }
    FlowTable table = std::move(*builder_).finish();
    table.notes.insert(table.notes.begin(), notes_.begin(), notes_.end());
    if (!options_.identities) table.identities = {};
    table.repairs = repairs_;
    table.skipped = skipped_;
    return table;
  }

 private:
  void read_file(const std::string& path) {
    LineSource source(path);
    Batch start(1);
    source.read(start.front().text);
    start.front().stored_bytes_read = source.stored_bytes_read();
    const Schema schema = recognise(path, start.front().text, options_);
    if (!builder_) builder_.emplace(*schema.layout);
    require(schema.layout == &builder_->layout(), path, ": its layout is ", schema.layout->name,
            ", but the files before it are ", builder_->layout().name);

    const Index rows_before = builder_->rows();
    const Tallies tallies = read_rows(source, schema, std::move(start));
    require<NotFlows>(builder_->rows() > rows_before, path, ": the file has a header but no flows");
    take_notes(schema, tallies);
  }

  /// While one batch is parsed, the next is read and the last is appended.
  Tallies read_rows(LineSource& source, const Schema& schema, Batch parsing) {
    Tallies tallies;
    Batch reading;
    Batch appending;
    while (!parsing.empty() || !appending.empty()) {
      parallel_for(2 + std::ssize(parsing), 1, [&](Index task, Index) {
        if (task == 0) read_batch(source, reading);
        if (task == 1) append(appending, schema, tallies);
        if (task >= 2) parse(parsing[task - 2], schema);
      });
      std::swap(appending, parsing);
      std::swap(parsing, reading);
    }
    return tallies;
  }

  void append(const Batch& batch, const Schema& schema, Tallies& tallies) {
    for (const Job& job : batch) {
      if (job.error) std::rethrow_exception(job.error);
      const Index rows = builder_->rows() + job.parsed.flows.rows;
      builder_->reserve(rows, expected_rows(rows, stored_bytes_done_ + job.stored_bytes_read));
      builder_->append(job.parsed);
      require(builder_->labels() <= kMaxClasses, schema.path,
              ": the label column has more than the limit of ", kMaxClasses, " different values");
      tallies.empty_rows.add(job.parsed.tallies.empty_rows);
      tallies.repeated_headers.add(job.parsed.tallies.repeated_headers);
      tallies.repairs.add(job.parsed.tallies.repairs);
      tallies.unlabelled.add(job.parsed.tallies.unlabelled);
    }
  }

  /// A little more than the input holds if it goes on as it began, but no leap from a small start.
  Index expected_rows(Index rows, Index stored_bytes_read) const {
    const double rest =
        static_cast<double>(stored_bytes_) / static_cast<double>(std::max<Index>(stored_bytes_read, 1));
    return static_cast<Index>(static_cast<double>(rows) * std::min(1.1 * rest, 64.0));
  }

  void take_notes(const Schema& schema, const Tallies& tallies) {
    notes_.insert(notes_.end(), schema.notes.begin(), schema.notes.end());
    const auto note = [&](const Tally& tally, std::string_view verb, std::string_view noun) {
      if (tally.count == 0) return;
      notes_.push_back(
          join(schema.path, ": ", verb, " ", counted(tally.count, noun), ", first at ", tally.first));
    };
    note(tallies.empty_rows, "skipped", "empty row");
    note(tallies.repeated_headers, "skipped", "repeated header");
    note(tallies.repairs, "repaired", "missing, infinite or absurd value");
    repairs_ += tallies.repairs.count;
    skipped_ += schema.title_lines + tallies.empty_rows.count + tallies.repeated_headers.count;
    unlabelled_.add({tallies.unlabelled.count, join(schema.path, ", ", tallies.unlabelled.first)});
    (schema.has_addresses ? with_addresses_ : without_addresses_) = schema.path;
  }

  const ReadOptions& options_;
  Index stored_bytes_;
  Index stored_bytes_done_ = 0;
  std::optional<TableBuilder> builder_;

  std::vector<std::string> notes_;
  Index repairs_ = 0;
  Index skipped_ = 0;
  Tally unlabelled_;
  std::string first_refusal_;
  std::string with_addresses_;  ///< one such file
  std::string without_addresses_;
};

}  // namespace

FlowTable read_flows(std::span<const std::string> paths, const ReadOptions& options) {
  require<UsageError>(!paths.empty(), "no flow file was given");
  std::vector<Input> inputs;
  for (const std::string& path : paths) {
    std::error_code reported_on_opening;
    if (fs::is_directory(path, reported_on_opening)) {
      add_folder(path, inputs);
    } else {
      inputs.push_back(input_at(path, false));
    }
  }
  Index stored_bytes = 0;
  for (const Input& input : inputs) stored_bytes += input.stored_bytes;
  Reader reader(options, stored_bytes);
  for (const Input& input : inputs) reader.read(input);
  return std::move(reader).finish();
}

}  // namespace weir::io
