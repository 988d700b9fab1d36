#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/error.h"
#include "io/capture/capture_lines.h"
#include "io/flows/byte_source.h"
#include "io/text.h"

namespace weir::io {

/// Says that a file is something other than flows, rather than flows with a fault.
class NotFlows : public Error {
 public:
  using Error::Error;
};

/// How every message names a line.
inline std::string place(std::string_view path, Index line) { return join(path, ", line ", line); }

/// How often something happened, and where first.
struct Tally {
  Index count = 0;
  std::string first;

  void add(const Tally& later) {
    if (count == 0) first = later.first;
    count += later.count;
  }
};

/// Whole lines of a file.
struct TextChunk {
  std::string text;
  Index first_line = 1;
  Index lines = 0;  ///< at most this many
};

/// Cuts a file into chunks that can be parsed apart. The lines of a capture are its flows.
class LineSource {
 public:
  static constexpr std::size_t kChunkBytes = 512 << 10;

  /// Waits for the first bytes.
  LineSource(const std::string& path, const MeterOptions& meter, const Patience& patience = {});

  /// Returns false at the end of the file. Before that a chunk may be empty. A line past the limit loses its
  /// end but stays past the limit, so no input can make a chunk grow.
  bool read(TextChunk& chunk, const Patience& patience = {});

  bool ended() const { return fault_.empty() && (text_ended() || stopped_); }
  bool stopped() const { return stopped_; }  ///< never a capture, whose open flows are still to come
  bool is_capture() const { return capture_.has_value(); }
  const std::string& name() const { return name_; }  ///< for messages
  Index stored_bytes_read() const {
    return capture_ ? capture_->stored_bytes_read() : bytes_.stored_bytes_read();
  }

  /// For the user, at the end.
  std::vector<std::string> notes() const;

 private:
  bool text_ended() const { return capture_ ? capture_->ended() : bytes_.ended(); }
  void fill(std::string& text, std::size_t most_bytes, const Patience& patience);

  /// Refuses other formats. Returns false if `start` is too short to show how lines end.
  bool settle_line_end(std::string_view start);

  std::string name_;
  ByteSource bytes_;
  std::optional<CaptureLines> capture_;
  std::string unfinished_line_;
  std::string fault_;
  Index next_line_ = 1;
  char line_end_ = 0;  ///< spreadsheets on a Mac may save returns
  bool in_long_line_ = false;
  bool stopped_ = false;
};

}  // namespace weir::io
