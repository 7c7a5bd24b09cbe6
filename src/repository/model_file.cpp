#include "repository/model_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

struct FormatRow {
  std::string_view extension;
  Format format;
  std::string_view weights;  ///< The extension of a second file that the model needs.
};

constexpr std::array formats{
    FormatRow{".onnx", Format::onnx},
    FormatRow{".xml", Format::openvino_ir, ".bin"},
    FormatRow{".pdmodel", Format::paddle, ".pdiparams"},
    FormatRow{".pb", Format::frozen_graph},
    FormatRow{".tflite", Format::tflite},
};

auto cannot_read(const fs::path& path, std::error_code error) -> Failure {
  const auto code = error == std::errc::no_such_file_or_directory ? Errc::not_found : Errc::invalid_argument;
  return fail(code, "cannot read {}: {}", quote(path.native()), error.message());
}

auto extension_of(const fs::path& path) -> std::string { return absl::AsciiStrToLower(path.extension().native()); }

auto is_file(const fs::path& path) -> bool {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

auto sample(const fs::path& path) -> Result<FileSample> { return sample_file(path, 4096); }

auto format_of(const fs::path& path) -> const FormatRow* {
  const auto* row = std::ranges::find(formats, extension_of(path), &FormatRow::extension);
  return row == formats.end() ? nullptr : row;
}

/// Other XML files are common beside models.
auto is_other_xml(const FileSample& file) -> bool {
  return file.extension == ".xml" && !file.head.contains("<net") &&
         !is_file(fs::path{file.path}.replace_extension(".bin"));
}

auto is_candidate(const fs::path& path) -> bool {
  return format_of(path) != nullptr && !sample(path).transform(is_other_xml).value_or(false);
}

auto best_candidates(const Listing& listing) -> std::vector<fs::path> {
  auto candidates = listing.files | std::views::filter(is_candidate) | std::ranges::to<std::vector>();
  for (const std::string_view stem : {"model", "openvino_model"}) {
    const auto preferred = [&](const fs::path& path) { return path.stem() == stem; };
    if (std::ranges::any_of(candidates, preferred)) std::erase_if(candidates, std::not_fn(preferred));
  }
  return candidates;
}

auto check_weights(const fs::path& model, const FormatRow& row) -> Result<void> {
  if (row.weights.empty()) return {};
  const auto weights = fs::path{model}.replace_extension(row.weights);
  if (!is_file(weights)) {
    return invalid("{} needs its weights; copy the {} file that was exported with it to {}", quote(model.native()),
                   row.weights, quote(weights.native()));
  }
  return sample(weights).and_then(check_fetched);
}

auto explain_unknown(const FileSample& file) -> Failure {
  for (const FormatRow& row : formats) {
    const auto model = fs::path{file.path}.replace_extension(row.extension);
    if (!row.weights.empty() && row.weights == file.extension && is_file(model)) {
      return invalid("{} holds only weights; serve {}", quote(file.path.native()), quote(model.native()));
    }
  }
  if (auto remedy = explain_foreign_format(file)) return Failure{*std::move(remedy)};
  return invalid("{} is not a model that Portico reads; expected {}", quote(file.path.native()), readable_files);
}

}  // namespace

auto sample_file(const fs::path& path, std::size_t max_bytes) -> Result<FileSample> {
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) return cannot_read(path, error);
  if (!fs::is_regular_file(status)) return invalid("{} is not a regular file", quote(path.native()));

  std::ifstream file{path, std::ios::binary};
  if (!file) return cannot_read(path, {errno, std::generic_category()});
  std::string head(std::min<std::size_t>(max_bytes, fs::file_size(path, error)), '\0');
  head.resize(static_cast<std::size_t>(file.read(head.data(), std::ssize(head)).gcount()));
  if (file.bad()) return cannot_read(path, {errno, std::generic_category()});
  return FileSample{path, extension_of(path), std::move(head)};
}

auto list_folder(const fs::path& folder) -> Result<Listing> {
  Listing listing{.path = folder};
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "lost+found") continue;
    std::error_code ignored;
    (entry->is_directory(ignored) ? listing.folders : listing.files).push_back(entry->path());
  }
  if (error) return cannot_read(folder, error);
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

auto identify_model_file(const fs::path& path) -> Result<ModelFile> {
  PORTICO_ASSIGN(const FileSample file, sample(path));
  if (file.head.empty()) return invalid("{} is empty; export or fetch it again", quote(path.native()));
  PORTICO_TRY(check_fetched(file));

  const FormatRow* row = format_of(path);
  if (!row || is_other_xml(file)) return explain_unknown(file);
  PORTICO_TRY(check_weights(path, *row));
  if (path.filename() != saved_model_graph) return ModelFile{path, row->format};
  return ModelFile{path.has_parent_path() ? path.parent_path() : ".", Format::saved_model};
}

auto find_model_file(const Listing& listing) -> std::optional<Result<ModelFile>> {
  const auto graph = std::ranges::find(listing.files, saved_model_graph, &fs::path::filename);
  if (graph != listing.files.end()) return identify_model_file(*graph);

  const auto candidates = best_candidates(listing);
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() == 1) return identify_model_file(candidates.front());
  return invalid("{} holds several model files ({}); give the path of each one to serve", quote(listing.path.native()),
                 quote_all(candidates, [](const fs::path& path) { return path.filename().native(); }));
}

auto is_model_of(const Listing& listing, const fs::path& file) -> bool {
  return std::ranges::all_of(best_candidates(listing),
                             [&](const fs::path& path) { return path.stem() == file.stem(); });
}

auto explain_unreadable_model(const Listing& listing) -> std::optional<Error> {
  for (const fs::path& path : listing.files) {
    const auto file = sample(path);
    if (!file) continue;
    if (auto fetched = check_fetched(*file); !fetched) return fetched.error();
    if (auto remedy = explain_foreign_format(*file)) return remedy;
  }
  return std::nullopt;
}

}  // namespace portico
