#include "io/tokenizers/tokenizer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/error.h"
#include "io/files.h"
#include "io/text.h"

namespace weir::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A file that is not there counts as empty.
Json read_object(const fs::path& path) {
  if (!fs::exists(path)) return Json::object();
  Json object = Json::parse(read_file(path), nullptr, false);
  require(object.is_object(), path.native(), ": it is not a JSON object");
  return object;
}

/// The tokenizer's settings. One that is left out, or null, has its default.
class TokenizerSettings {
 public:
  explicit TokenizerSettings(const fs::path& folder)
      : folder_(folder), values_(read_object(folder / "special_tokens_map.json")) {
    values_.update(read_object(folder / "tokenizer_config.json"));
  }

  template <class T>
  T get(const std::string& key, const T& otherwise) const {
    const Json value = values_.value(key, Json());
    try {
      return value.is_null() ? otherwise : value.get<T>();
    } catch (const Json::exception&) {
      fail(folder_.native(), ": the tokenizer's ", key, " cannot be ", quote(value.dump()));
    }
  }

  template <class T>
  void require_one_of(const std::string& key, std::initializer_list<T> supported) const {
    const T value = get(key, *supported.begin());
    require(std::ranges::count(supported, value) > 0, folder_.native(), ": the ", key, " ",
            Json(value).dump(), " is not supported");
  }

  std::string token(const std::string& key, const std::string& otherwise) const {
    return spelling(get(key, Json(otherwise)));
  }

  /// A token is saved as its text, or as an object that holds it.
  static std::string spelling(const Json& token) {
    return (token.is_object() ? token.at("content") : token).get<std::string>();
  }

 private:
  fs::path folder_;
  Json values_;
};

/// Newer folders hold only `tokenizer.json`.
std::vector<std::string> read_vocabulary(const fs::path& folder, const Json& described) {
  std::vector<std::string> pieces;
  if (fs::exists(folder / "vocab.txt")) {
    const std::string content = read_file(folder / "vocab.txt");
    for (std::string_view rest = content; !rest.empty();) pieces.emplace_back(take_line(rest));
    return pieces;
  }
  require(described.contains("model") && described["model"].contains("max_input_chars_per_word"),
          folder.native(), ": it has no vocab.txt, sentencepiece.bpe.model or WordPiece tokenizer.json");
  const Json& vocabulary = described["model"].at("vocab");
  pieces.resize(vocabulary.size());
  for (const auto& [piece, id] : vocabulary.items()) {
    require(id.get<std::size_t>() < pieces.size(), (folder / "tokenizer.json").native(), ": the id of ",
            quote(piece), " is out of range");
    pieces[id.get<std::size_t>()] = piece;
  }
  return pieces;
}

/// The tokens that were added to the vocabulary, by spelling. Each generation of `transformers` keeps them
/// somewhere else.
std::map<std::string, Json> added_tokens(const fs::path& folder, const TokenizerSettings& settings,
                                         const Json& described) {
  std::map<std::string, Json> tokens;
  for (const auto& [spelling, id] : read_object(folder / "added_tokens.json").get<Json::object_t>())
    tokens[spelling] = {{"id", id}};
  for (const Json& token : described.value("added_tokens", Json::array()))
    tokens[TokenizerSettings::spelling(token)] = token;
  for (auto [id, token] : settings.get("added_tokens_decoder", Json::object_t())) {
    token["id"] = Json::parse(id);
    tokens[TokenizerSettings::spelling(token)] = token;
  }
  return tokens;
}

}  // namespace

Tokenizer::Tokenizer(const fs::path& folder, Index max_tokens) try {
  const TokenizerSettings settings(folder);
  settings.require_one_of<std::string>(
      "tokenizer_class", {"BertTokenizer", "BertTokenizerFast", "XLMRobertaTokenizer",
                          "XLMRobertaTokenizerFast", "PreTrainedTokenizerFast", "TokenizersBackend"});
  settings.require_one_of<std::string>("truncation_side", {"right"});
  settings.require_one_of("split_special_tokens", {false});
  // A tokenizer with no limit saves 1e30.
  const auto longest = static_cast<double>(max_tokens);
  max_tokens_ = static_cast<Index>(std::clamp(settings.get("model_max_length", longest), 0.0, longest));
  require(max_tokens_ > 2, folder.native(), ": the tokenizer's model_max_length leaves no room for a text");

  const fs::path sentence_model = folder / "sentencepiece.bpe.model";
  const bool bert = !fs::exists(sentence_model);
  const Json described = bert ? read_object(folder / "tokenizer.json") : Json::object();
  const std::string unknown = settings.token("unk_token", bert ? "[UNK]" : "<unk>");
  const bool lower_case = settings.get("do_lower_case", true);
  pieces_ = bert ? word_pieces(read_vocabulary(folder, described),
                               {.lower_case = lower_case,
                                .strip_accents = settings.get("strip_accents", lower_case),
                                .split_chinese = settings.get("tokenize_chinese_chars", true),
                                .unknown = unknown})
                 : sentence_pieces(sentence_model);
  size_ = pieces_->size();

  const auto add_special = [&](const std::string& spelling) {
    const Index id = pieces_->id_of(spelling);
    if (id != kNone && !spelling.empty()) specials_[spelling] = id;
    return id;
  };
  const auto add_needed = [&](const std::string& spelling) {
    const Index id = add_special(spelling);
    require(id != kNone, folder.native(), ": the vocabulary lacks the token ", quote(spelling));
    return id;
  };
  opening_ = add_needed(settings.token("cls_token", bert ? "[CLS]" : "<s>"));
  closing_ = add_needed(settings.token("sep_token", bert ? "[SEP]" : "</s>"));
  add_needed(unknown);
  add_special(settings.token("pad_token", bert ? "[PAD]" : "<pad>"));
  add_special(settings.token("mask_token", bert ? "[MASK]" : "<mask>"));

  for (const auto& [spelling, token] : added_tokens(folder, settings, described)) {
    if (specials_.contains(spelling)) continue;
    const auto id = token.at("id").get<std::uint32_t>();
    require(!spelling.empty() && !token.value("normalized", true) && !token.value("single_word", false),
            folder.native(), ": the added token ", quote(spelling),
            " is not supported, only tokens that match as they are spelt");
    specials_[spelling] = id;
    size_ = std::max(size_, Index{id} + 1);
  }
} catch (const Json::exception& error) {
  fail(folder.native(), ": the tokenizer's files are malformed: ", error.what());
}

std::vector<Index> Tokenizer::encode(std::string_view text) const {
  const std::string valid = valid_utf8(text);
  const std::string_view all = valid;
  const Index enough = max_tokens_ - 1;
  std::vector<Index> ids{opening_};
  std::size_t plain = 0;  // where the text since the last special token starts
  for (std::size_t at = 0; at < all.size() && std::ssize(ids) < enough; ++at) {
    const std::pair<const std::string, Index>* special = nullptr;
    for (const auto& entry : specials_) {  // of two that match, the longer one sorts later
      if (all[at] == entry.first[0] && all.substr(at).starts_with(entry.first)) special = &entry;
    }
    if (special == nullptr) continue;
    pieces_->cut(all.substr(plain, at - plain), enough, ids);
    ids.push_back(special->second);
    plain = at + special->first.size();
    at = plain - 1;
  }
  pieces_->cut(all.substr(plain), enough, ids);
  ids.resize(std::min(std::ssize(ids), enough));
  ids.push_back(closing_);
  return ids;
}

}  // namespace weir::io
