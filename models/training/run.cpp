#include "models/training/run.h"

#include <algorithm>

#include "io/files.h"
#include "io/leaks.h"
#include "models/bert/text_encoder.h"
#include "models/training/adapt.h"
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

std::vector<std::string> leak_notes(const io::FlowTable& table) {
  std::vector<std::string> notes;
  for (const io::Leak& leak : io::find_leaks(table)) notes.push_back("a sign of a leak: " + leak.text);
  return notes;
}

std::vector<ClassParts> count_parts(const Classes& classes, const io::FlowTable& table, const Split& split) {
  const std::vector<Index> training = classes.count_rows(table, split.training);
  const std::vector<Index> validation = classes.count_rows(table, split.validation);
  const std::vector<Index> held_out = classes.count_rows(table, split.test);
  std::vector<ClassParts> parts(classes.size());
  for (Index i = 0; i < classes.size(); ++i)
    parts[i] = {classes.names[i], training[i], validation[i], held_out[i]};
  return parts;
}

Detector new_detector(const Recipe& recipe, const io::FlowTable& table, const Split& split,
                      const RunOptions& options, const Embedder& embed, const Detector* earlier) {
  const bool tuned = earlier != nullptr;
  Classes classes = tuned ? earlier->classes.extended_by(table) : Classes::for_training(table);
  std::optional<ClassTexts> texts;
  if (recipe.texts != Recipe::Texts::kUnused) {
    const Prompts own = prompts_for(recipe, options);
    const bool names_only = recipe.texts == Recipe::Texts::kNames;
    texts = tuned ? inherit_texts(earlier->texts.value(), classes, own, names_only, embed)
                  : describe_classes(classes, own, names_only, embed);
    texts->counts = classes.count_rows(table, split.training);
  }
  Detector detector(recipe, tuned ? earlier->encoding : Encoding::fit(table, split.training, recipe.encoding),
                    std::move(classes), options.placement, std::move(texts));
  detector.columns = table.columns;
  detector.profile = {.benign_code = detector.profile.benign_code};
  if (tuned) inherit_weights(*earlier, detector);
  detector.profile.cover(table, split.training);
  return detector;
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
