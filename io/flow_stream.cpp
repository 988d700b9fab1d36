#include "io/flow_stream.h"

#include <algorithm>
#include <exception>
#include <set>
#include <utility>

#include "io/flows/flow_files.h"
#include "io/flows/table_builder.h"

namespace weir::io {
namespace {

/// Notes about labels could be new for ever, so a stream tells only so many.
constexpr std::size_t kMostNotes = 256;

ReadOptions with_identities(ReadOptions options) {
  options.identities = true;
  return options;
}

}  // namespace

class FlowStream::State {
 public:
  State(std::span<const std::string> paths, StreamOptions options)
      : options_(std::move(options)), files_(paths, with_identities(options_.reading)) {}

  std::optional<FlowTable> next(Index most_rows, std::chrono::milliseconds wait) {
    require(most_rows > 0, "a batch of flows cannot have ", most_rows, " rows");
    if (fault_) std::rethrow_exception(fault_);
    builder_.reset();
    try {
      gather(most_rows, wait);
    } catch (const Error&) {
      fault_ = std::current_exception();  // the flows before it are scored first
      if (row_numbers_.empty()) throw;
    }
    if (row_numbers_.empty()) return std::nullopt;

    FlowTable table = std::move(*builder_).finish();
    table.columns = columns_;
    table.row_numbers = std::exchange(row_numbers_, {});
    table.repairs = std::exchange(repairs_, 0);
    table.skipped = std::exchange(skipped_, 0);
    std::erase_if(table.notes, [&](const std::string& note) {
      return told_.size() >= kMostNotes || !told_.insert(note).second;
    });
    table.notes.insert(table.notes.begin(), notes_.begin(), notes_.end());
    notes_.clear();
    return table;
  }

  std::vector<std::string> last_notes() {
    close_file();
    return std::exchange(notes_, {});
  }

 private:
  void gather(Index most_rows, std::chrono::milliseconds wait) {
    Patience patience{.live = true, .stop = options_.stop};
    while (std::ssize(row_numbers_) < most_rows) {
      if (!lines_.text.empty()) {
        const bool first = row_numbers_.empty();
        parse(most_rows - std::ssize(row_numbers_));
        constexpr std::chrono::milliseconds kForEver = std::chrono::years(100);
        if (first && !row_numbers_.empty())
          patience.deadline = Patience::Clock::now() + std::min(wait, kForEver);
      } else if (file_ && file_->source.read(chunk_, patience)) {
        lines_ = Lines(chunk_);
        Schema& schema = file_->schema;
        if (!schema.decimal_mark_seen && schema.dialect.delimiter != ',') {
          find_decimal_mark(sample_of(lines_.text, schema.dialect, kSchemaRows), schema);
        }
        if (schema.link_header_bytes > 0 && row_ < kSchemaRows)
          find_link_headers(sample_of(lines_.text, schema.dialect, kSchemaRows - row_), schema, notes_);
        if (Patience::Clock::now() >= patience.deadline) return;
      } else {
        close_file();
        if (!row_numbers_.empty() || !open_file(patience)) return;
      }
    }
  }

  void parse(Index most_rows) {
    const ParsedChunk chunk = parse_chunk(lines_, file_->schema, {most_rows, options_.bad_line});
    if (!builder_) builder_.emplace(files_.layout(), files_.choices().all, time_evidence_);
    builder_->append(chunk);
    auto bad = chunk.bad_rows.begin();
    for (Index flow = 0; flow <= chunk.flows.rows; ++flow) {
      for (; bad != chunk.bad_rows.end() && *bad == flow; ++bad) ++row_;
      if (flow < chunk.flows.rows) row_numbers_.push_back(++row_);
    }
    tallies_.add(chunk.tallies);
    repairs_ += chunk.tallies.repairs.count;
    skipped_ += chunk.tallies.skipped();
    require(chunk.fault.empty(), chunk.fault);
  }

  bool open_file(const Patience& patience) {
    file_ = files_.next(patience);
    add_notes(files_.take_notes());
    if (!file_) {
      require(opened_any_ || patience.stopped(), "no file holds flows; ", files_.first_refusal());
      return false;
    }
    opened_any_ = true;
    lines_ = Lines(file_->start);
    skipped_ += file_->schema.title_lines;
    columns_ = to_toml(files_.choices().all);
    return true;
  }

  void close_file() {
    if (!file_) return;
    add_notes(file_->source.notes());
    add_notes(std::exchange(tallies_, {}).notes(file_->schema.path));
    lines_ = {};
    file_.reset();
  }

  void add_notes(const std::vector<std::string>& more) {
    notes_.insert(notes_.end(), more.begin(), more.end());
  }

  StreamOptions options_;
  FlowFiles files_;
  std::string columns_;
  TimeEvidence time_evidence_;
  std::set<std::string> told_;
  std::exception_ptr fault_;
  Index row_ = 0;
  bool opened_any_ = false;

  // The file at hand.
  std::unique_ptr<OpenFile> file_;
  TextChunk chunk_;
  Lines lines_;
  Tallies tallies_;

  // The batch at hand.
  std::optional<TableBuilder> builder_;
  std::vector<Index> row_numbers_;
  std::vector<std::string> notes_;
  Index repairs_ = 0;
  Index skipped_ = 0;
};

FlowStream::FlowStream(std::span<const std::string> paths, StreamOptions options)
    : state_(std::make_unique<State>(paths, std::move(options))) {}

FlowStream::~FlowStream() = default;

std::optional<FlowTable> FlowStream::next(Index most_rows, std::chrono::milliseconds wait) {
  return state_->next(most_rows, wait);
}

std::vector<std::string> FlowStream::last_notes() { return state_->last_notes(); }

}  // namespace weir::io
