// An input is a byte that picks a kind of document, and then the document.

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "io/flows/choices.h"
#include "io/safetensors.h"
#include "io/settings.h"
#include "io/tokenizers/tokenizer.h"
#include "tests/fuzz/targets.h"
#include "tests/harness/tiny_sentence_pieces.h"

namespace weir::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* kVocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##a\nport\n##s\n\u7F51\n";
constexpr const char* kText =
    "Ports a\u0301a \u7F51\u7EDC [MASK] <mask> portscan\t\U0001F468\u200D\U0001F52C!";
constexpr Index kMostTokens = 24;

fs::path save(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

void check_tensors(std::string_view bytes, const fs::path& folder) {
  const io::SafetensorsFile file(save(folder / "tensors", bytes));
  for (const std::string& name : file.names()) {
    accepts([&] {
      require<Violation>(std::ssize(file.floats(name)) == file.shape(name).count(),
                         "floats do not fill their shape");
    });
    accepts([&] {
      require<Violation>(std::ssize(file.indices(name)) == file.shape(name).count(),
                         "indices do not fill their shape");
    });
    accepts([&] { file.rows(name, std::vector<Index>{1, 0}); });
  }
}

void read_all(io::Settings& settings) {
  Index whole = 1;
  float number = 0.5F;
  bool truth = false;
  std::string text;
  settings.read("a.whole", whole, {-9, 1'000'000}, "");
  settings.read("number", number, {0, 1}, "");
  settings.read("truth", truth, "");
  settings.read("text", text, "");
  settings.reject_unknown();
}

void check_settings(std::string_view text, const fs::path& folder) {
  io::Settings settings;
  settings.load(save(folder / "settings.toml", text));
  read_all(settings);
  io::Settings again(settings.effective());
  require<Violation>(accepts([&] { read_all(again); }) && again.effective() == settings.effective(),
                     "settings do not read back");
}

void check_columns(std::string_view text) {
  const auto stored = [](std::string_view toml) {
    return io::to_toml(io::gather_choices({.trained_columns = std::string(toml)}).all);
  };
  const std::string once = stored(text);
  require<Violation>(accepts([&] { require<Violation>(stored(once) == once, "columns change when stored"); }),
                     "stored columns are refused");
}

void check_tokens(const io::Tokenizer& tokenizer, std::string_view text) {
  const std::vector<Index> ids = tokenizer.encode(text);
  require<Violation>(2 <= ids.size() && std::ssize(ids) <= kMostTokens, "a text has ", ids.size(), " tokens");
  for (const Index id : ids)
    require<Violation>(0 <= id && id < tokenizer.size(), "the id ", id, " is out of range");
}

/// Of a folder with one more file, whose name is `file`.
void check_tokenizer_file(const char* file, std::string_view content, const fs::path& folder) {
  if (std::string_view(file) != "tokenizer.json") save(folder / file / "vocab.txt", kVocabulary);
  check_tokens(io::Tokenizer(save(folder / file / file, content).parent_path(), kMostTokens), kText);
}

void check_text(std::string_view text, const fs::path& folder) {
  static const io::Tokenizer kWords(save(folder / "words/vocab.txt", kVocabulary).parent_path(), kMostTokens);
  static const io::Tokenizer kSentences(
      save(folder / "sentences/sentencepiece.bpe.model", tiny_sentence_pieces()).parent_path(), kMostTokens);
  check_tokens(kWords, text);
  check_tokens(kSentences, text);
}

bool check(std::string_view input, const std::string& folder) {
  if (input.empty()) return false;
  const std::string_view document = input.substr(1);
  return accepts([&] {
    switch (input[0]) {
      case 'S':
        check_tensors(document, folder);
        break;
      case 'O':
        check_settings(document, folder);
        break;
      case 'C':
        check_columns(document);
        break;
      case 'V':
        check_tokenizer_file("vocab.txt", document, folder);
        break;
      case 'J':
        check_tokenizer_file("tokenizer.json", document, folder);
        break;
      case 'K':
        check_tokenizer_file("tokenizer_config.json", document, folder);
        break;
      default:
        check_text(document, folder);
    }
  });
}

std::string tensors_seed() {
  std::string header =
      R"({"__metadata__":{"k":"v"},"a":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]},)"
      R"("b":{"dtype":"F16","shape":[4],"data_offsets":[16,24]},"c":{"dtype":"I64","shape":[],"data_offsets":[24,32]},)"
      R"("d":{"dtype":"BF16","shape":[0,7],"data_offsets":[32,32]}})";
  header.resize(0x140, ' ');
  return join("S\x40\x01", std::string(6, '\0'), header, std::string(32, 'x'));
}

}  // namespace

Target documents_target() {
  return {
      .name = "documents",
      .check = check,
      .seeds =
          {tensors_seed(), "Onumber = 0.25\ntruth = true\ntext = 'x'\n[a]\nwhole = 7\n",
           "Clayout = 'table'\nlabel = \"a\\u00e9\"\nnumbers = ['b', 'c']\n", join("V", kVocabulary),
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one document on two lines
           R"(J{"model":{"max_input_chars_per_word":100,"vocab":{"[UNK]":0,"[CLS]":1,"[SEP]":2,"a":3}},)"
           R"("added_tokens":[{"id":4,"content":"<mask>","normalized":false}]})",
           R"(K{"do_lower_case":false,"strip_accents":null,"model_max_length":1e30,"cls_token":{"content":"a"},)"
           R"("added_tokens_decoder":{"12":{"content":"Ports","normalized":false}}})",
           join("T", kText)},
      .words = {"\n",
                "\"",
                "[",
                "]",
                "{",
                "}",
                ",",
                "=",
                "0",
                "-1",
                "9223372036854775807",
                "4294967296",
                "1e39",
                "nan",
                "null",
                "true",
                "\\u0000",
                "\u0301",
                "\u2581",
                "\xFF",
                "##",
                "[SEP]",
                "</s>",
                "F16",
                "I64"}};
}

}  // namespace weir::fuzz
