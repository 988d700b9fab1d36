#include "io/flows/flow_files.h"

#include <algorithm>
#include <filesystem>

#include "io/flows/cells.h"
#include "io/flows/infer.h"
#include "io/flows/limits.h"
#include "io/flows/portable.h"

namespace weir::io {
namespace {

namespace fs = std::filesystem;

/// Inference looks at the first chunk, up to this many cells.
constexpr Index kInferenceCells = 200'000;

/// A misspelt name must not leave a column among the features.
void require_ignorable(const ReadOptions& choices, const Header& header, const Layout* layout,
                       const std::string& path) {
  for (const std::string& column : choices.ignore) {
    const Name name(column);
    require<UsageError>(name.find_in(header.dialect.columns) != kNone ||
                            (layout != nullptr && layout->feature(name) != kNone),
                        place(path, header.dialect.line), ": there is no column ", quote(column),
                        " to ignore");
  }
}

}  // namespace

FlowFiles::FlowFiles(std::span<const std::string> paths, const ReadOptions& options)
    : choices_(gather_choices(options)) {
  require<UsageError>(!paths.empty(), "no flow file was given");
  require<UsageError>(std::ranges::count(paths, "-") <= 1, "standard input can be read only once");
  for (const std::string& path : paths) {
    const std::size_t before = inputs_.size();
    std::error_code reported_on_opening;
    path != "-" && fs::is_directory(path, reported_on_opening) ? add_folder(path) : add_file(path, false);
    for (Input& input : std::span(inputs_).subspan(before)) input.given = &path - paths.data();
  }
  if (choices_.trained && choices_.all.layout == kTable) layout_ = table_layout(choices_.all);
}

void FlowFiles::add_file(const std::string& path, bool in_folder) {
  std::error_code error;
  const auto size = fs::file_size(path == "-" ? "/dev/stdin" : path, error);
  stored_bytes_ +=
      inputs_.emplace_back(Input{path, error ? 0 : static_cast<Index>(size), in_folder}).stored_bytes;
}

/// Adds the files in and under a folder, by name, leaving out hidden ones.
void FlowFiles::add_folder(const std::string& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::error_code broken_link;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(broken_link) || broken_link) {
      files.push_back(entry->path());
    } else if (entry->is_symlink(broken_link) && entry->is_directory(broken_link)) {
      notes_.push_back(
          join("left out ", entry->path().native(), ": it is a link to a folder; name it to read it"));
    }
  }
  require(!error, folder, ": cannot list it: ", error.message());
  require(!files.empty(), folder, ": the folder has no files");
  std::ranges::sort(files);
  for (const fs::path& file : files) add_file(file, true);
}

std::unique_ptr<OpenFile> FlowFiles::next(const Patience& patience) {
  while (opened_ < inputs_.size() && !patience.stopped()) {
    if (opened_ > 0) stored_bytes_done_ += inputs_[opened_ - 1].stored_bytes;
    try {
      return open(inputs_[opened_++], patience);
    } catch (const NotFlows& error) {
      refuse(error.what());
    }
  }
  return nullptr;
}

void FlowFiles::refuse(const std::string& cause) {
  require(inputs_[opened_ - 1].in_folder, cause);
  if (first_refusal_.empty()) first_refusal_ = cause;
  notes_.push_back(join("left out ", cause));
}

double FlowFiles::progress(Index stored_bytes_of_last_file) const {
  return static_cast<double>(stored_bytes_done_ + stored_bytes_of_last_file) /
         static_cast<double>(std::max<Index>(stored_bytes_, 1));
}

/// Reads up to the first flow, and on a pipe no further. Gives nothing only if told to stop.
std::optional<Header> FlowFiles::read_start(OpenFile& file, const Patience& patience) const {
  std::span<const Layout> candidates = layouts();
  if (choices_.all.layout == kTable) {
    candidates = layout_ ? std::span(&*layout_, 1) : candidates.first(0);
  } else if (!choices_.all.layout.empty()) {
    candidates = {std::ranges::find(candidates, choices_.all.layout, &Layout::name), 1};
  }
  std::string& text = file.start.text;
  for (TextChunk more; !file.source.stopped();) {
    file.source.read(more, patience);
    if (file.source.stopped()) break;
    text += more.text;
    const bool final = file.source.ended() || std::ssize(text) > kMaxLineBytes;
    std::optional<Header> header = find_header(text, {file.source.name(), candidates, choices_.all, final});
    if (header &&
        (final || (patience.live && !sample_of(header->flows, header->dialect, kSchemaRows).empty())))
      return header;
  }
  return std::nullopt;
}

std::unique_ptr<OpenFile> FlowFiles::open(const Input& input, const Patience& patience) {
  auto file = std::make_unique<OpenFile>(input.path, choices_, patience);
  const std::string& name = file->source.name();
  if (file->source.is_capture()) require_capture_wanted(input, name);
  const std::optional<Header> header = read_start(*file, patience);
  if (!header) return nullptr;
  if (header->layout == nullptr && choices_.all.layout != kTable) {
    require<NotFlows>(choices_.all.layout.empty(), name, ": its columns are not those of ",
                      choices_.all.layout);
    // Such as a list of features, or another of Zeek's logs.
    require<NotFlows>(!input.in_folder || !survey().has_known_layout, name,
                      ": it is a table of no known layout, among files that have one");
  }
  const std::string_view found = header->layout != nullptr ? header->layout->name : kTable;
  if (!layout_ && found == kPackets) choices_.all.features = kPortable;
  if (choices_.all.features == kPortable) {
    file->portable_source = portable_source_of(*header, name);
  } else {
    if (!layout_) settle_layout(*header, name);
    require_same_layout(found, name);
  }

  file->schema = make_schema(name, *header, sample_of(header->flows, header->dialect, kSchemaRows),
                             file->portable_source ? *file->portable_source : *layout_, choices_);
  notes_.insert(notes_.end(), file->schema.notes.begin(), file->schema.notes.end());
  TextChunk& start = file->start;
  const auto before = static_cast<Index>(header->flows.data() - start.text.data());
  start.first_line = 1 + std::count(start.text.begin(), start.text.begin() + before, '\n');
  start.text.erase(0, before);
  start.lines = 1 + std::ranges::count(start.text, '\n');
  return file;
}

void FlowFiles::settle_layout(const Header& header, const std::string& name) {
  if (!choices_.trained) require_ignorable(choices_.all, header, header.layout, name);
  if (header.layout != nullptr) {
    layout_ = with_choices(*header.layout, choices_.all);
    require<UsageError>(!layout_->features.empty(), name, ": no column is left to be a feature");
    return;
  }
  const Columns& columns = header.dialect.columns;
  const Sample sample = sample_of(header.flows, header.dialect, kInferenceCells / std::ssize(columns));
  require<NotFlows>(!sample.empty(), name, ": the file has a header but no flows");
  ReadOptions complete = choices_.all;
  const std::vector<std::string> findings = infer_columns(columns, sample, complete);
  Layout layout = table_layout(complete);
  require<NotFlows>(!layout.features.empty(), name, ": no column can be a feature; ", findings.back());
  for (const std::string& finding : findings) notes_.push_back(join(name, ": ", finding));
  choices_.all = std::move(complete);
  layout_ = std::move(layout);
  inferred_ = true;
}

void FlowFiles::require_same_layout(std::string_view found, const std::string& name) const {
  if (found == layout_->name) return;
  const std::string cause =
      join(name, ": its layout is ", found, ", but the files before it are ", layout_->name);
  require(has_portable_features(found) && has_portable_features(layout_->name), cause);
  // A pipe cannot be read again.
  const auto is_pipe = [](const Input& input) { return input.path == "-" || input.stored_bytes == 0; };
  require(std::ranges::none_of(std::span(inputs_).first(opened_), is_pipe), cause,
          "; only a model trained with --set features=portable takes both");
  fail<MixedLayouts>(cause);
}

/// Also makes `layout_` that of the portable features, with the classes of every file so far.
Layout FlowFiles::portable_source_of(const Header& header, const std::string& name) {
  const std::string_view found = header.layout != nullptr ? header.layout->name : kTable;
  require<NotFlows>(has_portable_features(found), name, ": its layout, ", found,
                    ", cannot give the portable features");
  ReadOptions choices = choices_.all;
  require<UsageError>(choices.numbers.empty() && choices.categories.empty(),
                      "no column can be added to the portable features");
  // What a model keeps of its own files' columns may mean nothing in another meter's.
  for (std::string* column : {&choices.source, &choices.destination, &choices.source_port,
                              &choices.destination_port, &choices.time, &choices.id}) {
    if (Name(*column).find_in(header.dialect.columns) == kNone) column->clear();
  }
  Layout source = portable_source(with_choices(*header.layout, choices));

  if (!layout_) {
    layout_ = portable_layout();
    if (!choices_.trained) require_ignorable(choices, header, &*layout_, name);
  }
  for (const std::string& column : choices.ignore) {
    require<UsageError>(source.feature(Name(column)) == kNone || layout_->feature(Name(column)) != kNone,
                        name, ": portable features are made of ", quote(column),
                        "; ignore those by their own names");
  }
  if (found != layout_->name) {
    layout_->name = layout_->name.empty() ? found : kMixed;
    layout_->classes.insert(layout_->classes.end(), source.classes.begin(), source.classes.end());
  }
  return source;
}

void FlowFiles::require_capture_wanted(const Input& input, const std::string& name) {
  // Those were most likely made of it, and its flows would count twice.
  require<NotFlows>(!input.in_folder || !survey().has_flows, name, ": it is a capture, among flow files");
  const std::string& layout = choices_.all.layout;
  require(layout.empty() || layout == kPackets, name, ": a capture cannot be read as the layout ", layout,
          "; it takes a model trained with --set features=portable");
}

const FlowFiles::Survey& FlowFiles::survey() {
  if (survey_) return *survey_;
  Survey& found = survey_.emplace(Survey{});
  for (const Input& input : inputs_) {
    if (!input.in_folder || found.has_known_layout) continue;
    try {
      OpenFile file(input.path, choices_);
      const std::optional<Header> header = file.source.is_capture() ? std::nullopt : read_start(file, {});
      if (header) found = {.has_flows = true, .has_known_layout = header->layout != nullptr};
    } catch (const Error&) {
      continue;  // told when it is that file's turn
    }
  }
  return found;
}

}  // namespace weir::io
