#include "io/flows/line_source.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace weir::io {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view start;
  std::string_view advice;
};

constexpr std::string_view kUtf16 = "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`";
constexpr std::string_view kCapture = "a packet capture; export its flows as NetFlow v2 CSV first";
constexpr Signature kOtherFormats[] = {
    {"PAR1", "a Parquet file; convert it with pandas: read_parquet(IN).to_csv(OUT, index=False)"},
    {"PK\x03\x04", "an Excel workbook or a zip archive; save it as CSV, or unzip it"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
    {"\xFF\xFE", kUtf16},
    {"\xFE\xFF", kUtf16},
    {"BZh", "packed with bzip2; unpack it, or use gzip"},
    {"\xFD\x37zXZ\0"sv, "packed with xz; unpack it, or use gzip"},
    {"\x28\xB5\x2F\xFD", "packed with zstd; unpack it, or use gzip"},
    {"\xD4\xC3\xB2\xA1", kCapture},
    {"\xA1\xB2\xC3\xD4", kCapture},
    {"\n\r\r\n", kCapture},
};

}  // namespace

LineSource::LineSource(std::string path)
    : path_(std::move(path)), file_(gzopen(path_ == "-" ? "/dev/stdin" : path_.c_str(), "rbe"), gzclose) {
  if (!file_) fail(path_, ": cannot open it: ", std::strerror(errno));
  gzbuffer(file_.get(), 128 << 10);
}

bool LineSource::read(TextChunk& chunk) {
  std::string& text = chunk.text;
  const std::size_t kept = unfinished_line_.size();
  text.resize(kept + kChunkBytes);
  unfinished_line_.copy(text.data(), kept);
  const auto count = static_cast<std::size_t>(std::max(gzread(file_.get(), &text[kept], kChunkBytes), 0));
  text.resize(kept + count);

  if (!std::exchange(started_, true)) check_start(text);
  if (lines_end_in_return_) std::ranges::replace(text, '\r', '\n');
  chunk.first_line = next_line_;
  next_line_ += std::ranges::count(text, '\n');
  chunk.lines = next_line_ - chunk.first_line + 1;

  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail(path_, ": cannot read it: ", std::strerror(errno));
  require(status != Z_BUF_ERROR, place(path_, next_line_), ": the gzip data is cut off");
  require(status == Z_OK, place(path_, next_line_), ": the gzip data is damaged from about here");

  const std::size_t last_end = text.rfind('\n');
  const std::size_t whole = count < kChunkBytes || last_end == std::string::npos ? text.size() : last_end + 1;
  unfinished_line_.assign(text, whole);
  text.resize(whole);
  return !text.empty();
}

Index LineSource::stored_bytes_read() const { return gzoffset(file_.get()); }

void LineSource::check_start(std::string_view start) {
  for (const Signature& format : kOtherFormats) {
    require<NotFlows>(!start.starts_with(format.start), path_, ": this is ", format.advice);
  }
  require<NotFlows>(start.substr(0, 512).find('\0') == std::string_view::npos, path_,
                    ": this is binary data or UTF-16 text; save it as CSV in UTF-8");
  lines_end_in_return_ = start.find('\n') == std::string_view::npos;
}

}  // namespace weir::io
