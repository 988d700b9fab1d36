#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/shape.h"
#include "io/files.h"

namespace weir::io {

using Metadata = std::map<std::string, std::string>;

struct NamedTensor {
  std::string name;
  Shape shape;
  std::span<const float> values;
};

/// Writes the file whole or not at all. The same tensors, in the same order, give the same bytes.
/// Names and metadata must be UTF-8, as feature and class names are. It adds the checksum that
/// `docs/model-file.md` describes.
void write_safetensors(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
                       const Metadata& metadata = {});

/// A memory-mapped file of tensors. Every error names the file, and the tensor or key at fault.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  /// Fails if the file has a checksum, and its metadata and tensors no longer give it. It reads them all.
  void require_intact() const;

  const Metadata& metadata() const { return metadata_; }  ///< without the checksum
  const std::string& metadata(const std::string& key) const;

  std::vector<std::string> names() const;  ///< sorted
  bool contains(const std::string& name) const { return entries_.contains(name); }
  Shape shape(const std::string& name) const;
  void require_shape(const std::string& name, const Shape& expected) const;

  /// The values of an F32, F16 or BF16 tensor.
  std::vector<float> floats(const std::string& name) const;

  /// The same into `out`, refusing a tensor whose shape is not `expected`.
  void read(const std::string& name, const Shape& expected, std::span<float> out) const;

  /// These rows of such a tensor, one after another. The rest of it is never touched.
  std::vector<float> rows(const std::string& name, std::span<const Index> numbers) const;

  /// The values of an I64 tensor.
  std::vector<Index> indices(const std::string& name) const;

 private:
  struct Entry {
    std::string dtype;
    std::vector<Index> sizes;
    std::string_view bytes;
  };
  const Entry& entry(const std::string& name) const;
  void read_from(const std::string& name, Index first, std::span<float> out) const;

  std::string path_;
  std::shared_ptr<const MappedFile> file_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
  std::optional<std::string> checksum_;
};

}  // namespace weir::io
