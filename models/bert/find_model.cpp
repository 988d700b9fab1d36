#include <cstdlib>

#include "io/files.h"
#include "io/text.h"
#include "models/bert/text_encoder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDefaultModel = "google-bert/bert-base-uncased";

fs::path from_environment(const char* variable, const fs::path& otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

bool has(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

/// The hub's client fetches only the files that it is asked for, so a folder may hold a tokenizer alone.
bool is_whole(const fs::path& folder) {
  return has(folder / "config.json") && has(folder / "model.safetensors") &&
         (has(folder / "vocab.txt") || has(folder / "tokenizer.json"));
}

}  // namespace

fs::path find_text_model(const std::string& given) {
  if (!given.empty()) {
    require(fs::is_directory(given), given,
            ": there is no such folder; scripts/fetch-model NAME DIR downloads a text model");
    return given;
  }
  const fs::path cache = from_environment("XDG_CACHE_HOME", from_environment("HOME", ".") / ".cache");
  const fs::path hub =
      from_environment("HF_HUB_CACHE", from_environment("HF_HOME", cache / "huggingface") / "hub");
  // The hub also knows the model by its older name, without an owner.
  for (const char* entry : {"models--google-bert--bert-base-uncased", "models--bert-base-uncased"}) {
    if (!has(hub / entry / "refs/main")) continue;
    const std::string revision = io::replace_all(io::read_file(hub / entry / "refs/main"), "\n", "");
    fs::path snapshot = hub / entry / "snapshots" / revision;
    if (is_whole(snapshot)) return snapshot;
  }
  fs::path fetched = cache / "weir/models/bert-base-uncased";
  require(is_whole(fetched), "the text model ", kDefaultModel, " is not in ", hub.native(),
          "; fetch it with: scripts/fetch-model ", kDefaultModel, " '",
          io::replace_all(fetched.native(), "'", R"('\'')"), "'");
  return fetched;
}

}  // namespace weir
