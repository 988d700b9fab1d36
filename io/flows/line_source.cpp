#include "io/flows/line_source.h"

#include <algorithm>
#include <utility>

#include "io/capture/frame_reader.h"
#include "io/flows/limits.h"

namespace weir::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view advice;
};

constexpr std::string_view kUtf16 = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
constexpr Signature kOtherFormats[] = {
    {"PAR1", "a Parquet file; convert it with pandas: read_parquet(IN).to_csv(OUT, index=False)"},
    {"PK\x03\x04", "an Excel workbook or a zip archive; save it as CSV, or unzip it"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
    {"\xFF\xFE", kUtf16},
    {"\xFE\xFF", kUtf16},
    {"BZh", "packed with bzip2; unpack it, or use gzip"},
    {"\xFD\x37zXZ\0"sv, "packed with xz; unpack it, or use gzip"},
    {"\x28\xB5\x2F\xFD", "packed with zstd; unpack it, or use gzip"},
};

}  // namespace

LineSource::LineSource(const std::string& path, const MeterOptions& meter, const Patience& patience)
    : name_(path == "-" ? "standard input" : path), bytes_(path) {
  std::string start;
  fill(start, kCaptureMarkBytes, {.stop = patience.stop});
  if (starts_a_capture(start)) {
    capture_.emplace(bytes_, std::move(start), meter);
  } else {
    unfinished_line_ = std::move(start);
  }
}

std::vector<std::string> LineSource::notes() const {
  std::vector<std::string> lines = capture_ ? capture_->notes() : std::vector<std::string>();
  for (std::string& line : lines) line = join(name_, ": ", line);
  return lines;
}

bool LineSource::read(TextChunk& chunk, const Patience& patience) {
  if (!fault_.empty()) fail(capture_ ? name_ : place(name_, next_line_), ": ", fault_);
  std::string& text = chunk.text;
  fill(text, kChunkBytes, patience);
  if (line_end_ == 0 && !settle_line_end(text)) {
    unfinished_line_ = std::exchange(text, {});
    return !ended();
  }
  if (line_end_ == '\r') std::ranges::replace(text, '\r', '\n');
  if (in_long_line_) {
    const std::size_t end = text.find('\n');
    in_long_line_ = end == std::string::npos;
    text.erase(0, in_long_line_ ? end : end + 1);
  }

  const std::size_t whole = text_ended() ? text.size() : text.rfind('\n') + 1;
  unfinished_line_.clear();
  constexpr Index kUncountedBytes = 4;  // a byte-order mark and a return
  if (std::cmp_greater(text.size() - whole, kMaxLineBytes + kUncountedBytes)) {
    text += '\n';
    in_long_line_ = true;
  } else {
    unfinished_line_.assign(text, whole);
    text.resize(whole);
  }
  chunk.first_line = next_line_;
  for (auto at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1)) ++next_line_;
  chunk.lines = next_line_ - chunk.first_line + 1;
  return !text.empty() || !ended();
}

void LineSource::fill(std::string& text, std::size_t most_bytes, const Patience& patience) {
  std::size_t size = unfinished_line_.size();
  text.resize(size + most_bytes);
  unfinished_line_.copy(text.data(), size);
  try {
    for (bool wants_more = true; wants_more && size < text.size();) {
      const std::span<char> room = std::span(text).subspan(size);
      const std::size_t count = capture_ ? capture_->read(room, patience) : bytes_.read(room, patience);
      size += count;
      wants_more = count > 0 && !patience.live;
    }
  } catch (const Error& error) {
    fault_ = error.what();  // told once the lines before it have been read
  }
  stopped_ = patience.stopped() && !capture_;
  text.resize(size);
}

bool LineSource::settle_line_end(std::string_view start) {
  for (const Signature& format : kOtherFormats) {
    require<NotFlows>(!start.starts_with(format.start), name_, ": this is ", format.advice);
  }
  require<NotFlows>(
      start.substr(0, std::min<std::size_t>(start.find('\n'), 512)).find('\0') == std::string_view::npos,
      name_, ": this is binary data or UTF-16 text; save it as CSV in UTF-8");
  // A return at the very end may be the first half of a Windows line end.
  const bool has_return = start.find('\r') < start.size() - 1 && !start.empty();
  if (start.find('\n') != std::string_view::npos) {
    line_end_ = '\n';
  } else if (has_return || text_ended() || std::ssize(start) > kMaxLineBytes) {
    line_end_ = has_return ? '\r' : '\n';
  }
  return line_end_ != 0;
}

}  // namespace weir::io
