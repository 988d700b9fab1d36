#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/error.h"
#include "io/text.h"

struct gzFile_s;

namespace weir::io {

/// Says that a file is something other than flows, rather than flows with a fault.
class NotFlows : public Error {
 public:
  using Error::Error;
};

/// How every message names a line.
inline std::string place(std::string_view path, Index line) { return join(path, ", line ", line); }

/// Whole lines of a file.
struct TextChunk {
  std::string text;
  Index first_line = 1;
  Index lines = 0;  ///< at most this many
};

/// Removes the first line from `text`, and returns it without its ending or a byte-order mark.
inline std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() < text.size() ? line.size() + 1 : line.size());
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Cuts a plain or gzipped file into chunks that can be parsed apart.
class LineSource {
 public:
  /// A line that is longer comes in pieces of at least this size, so no input can make a chunk grow.
  static constexpr std::size_t kChunkBytes = 512 << 10;

  explicit LineSource(std::string path);

  /// Returns false at the end of the file.
  bool read(TextChunk& chunk);

  /// How much of the file as stored has been read.
  Index stored_bytes_read() const;

 private:
  void check_start(std::string_view start);

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string unfinished_line_;
  Index next_line_ = 1;
  bool started_ = false;
  bool lines_end_in_return_ = false;  ///< as spreadsheets on a Mac may save them
};

}  // namespace weir::io
