#include "models/bert/embed_lines.h"

#include <fmt/format.h>

#include <istream>
#include <ostream>

#include "io/text.h"
#include "io/tokenizers/tokenizer.h"
#include "models/bert/config.h"

namespace weir {
namespace {

constexpr std::size_t kGroupLines = 2048;

void answer_lines(std::istream& in, std::ostream& out,
                  const std::function<void(std::span<const std::string>)>& answer) {
  std::vector<std::string> group;
  const auto finish_group = [&] {
    answer(group);
    group.clear();
    out.flush();
  };
  Index number = 0;
  for (std::string line; out && std::getline(in, line);) {
    ++number;
    if (io::valid_utf8(line) != line) {
      finish_group();
      fail("line ", number, " of the input is not UTF-8");
    }
    group.push_back(line);
    if (group.size() == kGroupLines || in.rdbuf()->in_avail() <= 0) finish_group();
  }
  finish_group();
  require(!in.bad(), "cannot read line ", number + 1, " of the input");
}

void write_array(std::ostream& out, const auto& values) {
  out << fmt::format("[{}]\n", fmt::join(values, ", "));
}

}  // namespace

void embed_lines(const std::filesystem::path& folder, Placement placement, std::istream& in,
                 std::ostream& out) {
  TextEncoder encoder(folder, placement);
  answer_lines(in, out, [&](std::span<const std::string> texts) {
    const std::vector<float> embeddings = encoder.embed(texts);
    for (Index text = 0; text < std::ssize(texts); ++text)
      write_array(out, std::span(embeddings).subspan(text * encoder.width(), encoder.width()));
  });
}

void tokenize_lines(const std::filesystem::path& folder, std::istream& in, std::ostream& out) {
  const io::Tokenizer tokenizer(folder, BertConfig::read(folder).max_tokens());
  answer_lines(in, out, [&](std::span<const std::string> texts) {
    for (const std::string& text : texts) write_array(out, tokenizer.encode(text));
  });
}

}  // namespace weir
