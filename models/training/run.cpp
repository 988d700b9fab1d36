#include "models/training/run.h"

#include <algorithm>

#include "io/files.h"
#include "models/bert/text_encoder.h"
#include "models/training/run_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

std::vector<std::uint64_t> read_hashes(const fs::path& path) {
  if (!fs::exists(path)) return {};
  const io::MappedFile file(path);
  std::vector<std::uint64_t> hashes(file.bytes().size() / sizeof(std::uint64_t));
  file.bytes().copy(reinterpret_cast<char*>(hashes.data()), hashes.size() * sizeof(std::uint64_t));
  return hashes;
}

}  // namespace

io::FlowTable read_labelled(std::span<const std::string> data, const io::ReadOptions& reading,
                            const NoteListener& note, bool partly) {
  io::FlowTable table = partly ? io::read_mixed(data, reading).table : io::read_flows(data, reading);
  std::ranges::for_each(table.notes, note);
  require(std::ranges::any_of(table.labels.codes, [](auto code) { return code != kNone; }), data.front(),
          ": these flows have no labels");
  return table;
}

// Prompts differ by little, so they are embedded in fp32.
Embedder embedder(const RunOptions& options) {
  return [&options](std::span<const std::string> texts) {
    return TextEncoder(find_text_model(options.text_model), {options.placement.stream, Precision::kFp32})
        .embed(texts);
  };
}

EncodedFlows read_for(const Detector& detector, std::span<const std::string> data,
                      const io::ReadOptions& reading, const NoteListener& note) {
  return encode_for_scoring(data, detector, read_labelled(data, detector.reading(reading), note), note);
}

Prompts prompts_for(const Recipe& recipe, const RunOptions& options) {
  if (options.prompts.empty()) return {};
  require<UsageError>(recipe.texts != Recipe::Texts::kUnused, recipe.model, " takes no prompts");
  return read_prompts(options.prompts);
}

void write_hashes(const fs::path& path, std::span<const std::uint64_t> hashes) {
  io::write_file(path, std::string_view(reinterpret_cast<const char*>(hashes.data()), hashes.size_bytes()));
}

Detector open_run(const fs::path& run, const RunOptions& options) {
  Detector detector = Detector::load(fs::is_directory(run) ? run / kModelFile : run, options.placement);
  const Prompts prompts = prompts_for(detector.recipe, options);
  if (prompts.empty()) return detector;
  return detector.with_texts(revise(*detector.texts, prompts, embedder(options)));
}

Evaluation evaluate_run(const fs::path& run, std::span<const std::string> data, const RunOptions& options,
                        const NoteListener& note) {
  const Detector detector = open_run(run, options);
  const EncodedFlows flows = read_for(detector, data, options.reading, note);
  return evaluate(detector, flows, all_rows(flows),
                  fs::is_directory(run) ? read_hashes(run / kHashesFile) : std::vector<std::uint64_t>());
}

Calibration calibrate_run(const fs::path& run, std::span<const std::string> data, double rate,
                          const fs::path& out, const RunOptions& options, const NoteListener& note) {
  const RunFolder folder(out);
  Detector detector = open_run(run, options);
  const EncodedFlows flows = read_for_scoring(data, detector, detector.reading(options.reading), note);
  const Calibration calibration = about(data, [&] { return calibrate(detector, flows, rate); });
  if (fs::exists(run / kHashesFile)) write_hashes(folder / kHashesFile, read_hashes(run / kHashesFile));
  detector.save(folder / kModelFile);
  return calibration;
}

}  // namespace weir
