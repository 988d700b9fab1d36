#include "io/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "engine/error.h"

namespace weir::io {
namespace {

/// Turns a failed system call into an error that names the file.
void check(bool worked, const std::filesystem::path& path, std::string_view action) {
  if (!worked) fail(path.native(), ": cannot ", action, " it: ", std::strerror(errno));
}

/// An open file. Its number is negative if opening failed.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace

void write_file(const std::filesystem::path& path, std::span<const std::string_view> parts) {
  static std::atomic<int> serial = 0;
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::filesystem::path draft = folder / join(".weir-", getpid(), "-", serial++, ".part");
  const Descriptor file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  check(file.number() >= 0, path, "write");
  try {
    for (std::string_view part : parts) {
      while (!part.empty()) {
        const ssize_t written = write(file.number(), part.data(), part.size());
        check(written >= 0 || errno == EINTR, path, "write");
        if (written > 0) part.remove_prefix(written);
      }
    }
    check(fsync(file.number()) == 0 && rename(draft.c_str(), path.c_str()) == 0, path, "write");
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  // Makes the new name last through a power cut. The file is whole either way, so a failure here is none.
  fsync(Descriptor(folder, O_RDONLY).number());
}

std::string read_file(const std::filesystem::path& path) {
  constexpr std::size_t kMaxMegabytes = 64;
  const Descriptor file(path, O_RDONLY);
  check(file.number() >= 0, path, "open");
  std::string content;
  std::array<char, 1 << 16> block{};
  for (ssize_t count = 0; (count = read(file.number(), block.data(), block.size())) != 0;) {
    check(count > 0 || errno == EINTR, path, "read");
    if (count > 0) content.append(block.data(), count);
    require(content.size() <= kMaxMegabytes << 20U, path.native(), ": it is over the limit of ",
            kMaxMegabytes, " MB");
  }
  return content;
}

bool is_pipe(const std::filesystem::path& path) {
  std::error_code unreadable;  // its reader will say why
  return path == "-" || std::filesystem::is_fifo(path, unreadable);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  check(file.number() >= 0 && fstat(file.number(), &status) == 0, path, "open");
  require(S_ISREG(status.st_mode), path.native(), ": it is not a file");
  size_ = status.st_size;
  if (size_ == 0) return;
  start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  check(start_ != MAP_FAILED, path, "read");
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(start_, size_);
}

}  // namespace weir::io
