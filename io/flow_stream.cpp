#include "io/flow_stream.h"

#include <utility>

#include "io/flows/table_builder.h"

namespace weir::io {

class FlowStream::State {
 public:
  State(std::span<const std::string> paths, StreamOptions options)
      : paths_(paths.begin(), paths.end()), options_(std::move(options)) {}

  std::optional<FlowTable> next(Index most_rows) {
    std::optional<TableBuilder> builder;
    std::vector<Index> row_numbers;
    while (std::ssize(row_numbers) < most_rows && has_line()) {
      if (!builder) builder.emplace(*schema_.layout);
      try {
        const ParsedChunk flow =
            parse_chunk({std::string(take_line(rest_)), chunk_.first_line++, 1}, schema_);
        builder->append(flow);
        if (flow.flows.rows > 0) row_numbers.push_back(++row_);
      } catch (const Error& error) {
        if (!options_.bad_line) throw;
        options_.bad_line(error.what());
        ++row_;
      }
    }
    if (row_numbers.empty()) return std::nullopt;
    FlowTable table = std::move(*builder).finish();
    table.row_numbers = std::move(row_numbers);
    return table;
  }

 private:
  bool has_line() {
    while (rest_.empty()) {
      if (options_.stop != nullptr && *options_.stop) return false;
      if (!source_ || !source_->read(chunk_)) {
        if (opened_ == paths_.size()) return false;
        source_.emplace(paths_[opened_]).read(chunk_);
        schema_ = recognise(paths_[opened_++], chunk_, options_.reading);
      }
      rest_ = chunk_.text;
    }
    return true;
  }

  std::vector<std::string> paths_;
  StreamOptions options_;
  std::size_t opened_ = 0;
  std::optional<LineSource> source_;
  Schema schema_;
  TextChunk chunk_;
  std::string_view rest_;
  Index row_ = 0;
};

FlowStream::FlowStream(std::span<const std::string> paths, StreamOptions options)
    : state_(std::make_unique<State>(paths, std::move(options))) {}

FlowStream::~FlowStream() = default;

std::optional<FlowTable> FlowStream::next(Index most_rows, std::chrono::milliseconds) {
  return state_->next(most_rows);
}

}  // namespace weir::io
