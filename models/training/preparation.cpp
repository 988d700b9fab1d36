#include "models/training/preparation.h"

#include "io/leaks.h"
#include "models/training/adapt.h"

namespace weir {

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

}  // namespace weir
