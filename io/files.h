#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace weir::io {

/// Writes `parts` one after another. After a failure or a crash, `path` holds what it held before.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts);
inline void write_file(const std::filesystem::path& path, std::string_view content) {
  write_file(path, std::span(&content, 1));
}

/// The whole of a small file or pipe, such as a configuration. More than 64 MB is refused.
std::string read_file(const std::filesystem::path& path);

/// Whether `path` is a named pipe, or `-` for standard input.
bool is_pipe(const std::filesystem::path& path);

/// A file's bytes, which the system reads as they are touched.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weir::io
