#include "repository/model_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <functional>
#include <iterator>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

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

/// Other XML files are common beside models.
auto is_openvino_ir(const FileSample& file) -> bool {
  return file.head.contains("<net") || is_file(fs::path{file.path}.replace_extension(".bin"));
}

auto is_paddle_program(const FileSample& file) -> bool {
  return file.head.contains(R"("base_code")") && file.head.contains(R"("pir")");
}

/// Checkpoints are ZIP files too. Only TorchScript has this entry, which is among the last of the index at the end.
auto is_torchscript(const FileSample& file) -> bool {
  if (!file.head.starts_with("PK")) return false;
  constexpr std::streamoff tail_bytes = 64 << 10;
  std::ifstream stream{file.path, std::ios::binary | std::ios::ate};
  std::string tail(static_cast<std::size_t>(std::clamp<std::streamoff>(stream.tellg(), 0, tail_bytes)), '\0');
  stream.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
  return tail.contains("/constants.pkl");
}

/// In a folder, a file of one kind is passed over for any of an earlier kind.
enum class Kind { native, framework, source };

struct FormatRow {
  std::string_view extension;
  Format format;
  Kind kind;
  std::string_view weights;                      ///< The extension of a second file that the model needs.
  bool (*matches)(const FileSample&) = nullptr;  ///< If other files have this extension too.
};

constexpr std::array formats{
    FormatRow{".onnx", Format::onnx, Kind::native},
    FormatRow{".xml", Format::openvino_ir, Kind::native, ".bin", is_openvino_ir},
    FormatRow{".pdmodel", Format::paddle, Kind::native, ".pdiparams"},
    FormatRow{".pb", Format::frozen_graph, Kind::native},
    FormatRow{".tflite", Format::tflite, Kind::native},
    FormatRow{".mindir", Format::mindir, Kind::framework},
    FormatRow{".json", Format::paddle_program, Kind::framework, ".pdiparams", is_paddle_program},
    FormatRow{".pt", Format::torchscript, Kind::framework, "", is_torchscript},
    FormatRow{".pth", Format::torchscript, Kind::framework, "", is_torchscript},
    FormatRow{".torchscript", Format::torchscript, Kind::framework},
    FormatRow{".pt2", Format::torch_export, Kind::framework},
    FormatRow{".py", Format::python_model, Kind::source},
};

auto format_of(const fs::path& path) -> const FormatRow* {
  const auto* row = std::ranges::find(formats, extension_of(path), &FormatRow::extension);
  return row == formats.end() ? nullptr : row;
}

auto is_candidate(Kind kind, const fs::path& path) -> bool {
  const FormatRow* row = format_of(path);
  if (!row || row->kind != kind) return false;
  // An XML file that cannot be read is likely the model, and its owner should hear why. Any JSON file is not.
  return row->matches == nullptr || sample(path).transform(row->matches).value_or(kind == Kind::native);
}

auto best_candidates(const Listing& listing, Kind kind) -> std::vector<fs::path> {
  auto candidates =
      listing.files | std::views::filter(std::bind_front(is_candidate, kind)) | std::ranges::to<std::vector>();
  for (const std::string_view stem : {"model", "openvino_model"}) {
    const auto preferred = [&](const fs::path& path) { return path.stem() == stem; };
    if (std::ranges::any_of(candidates, preferred)) std::erase_if(candidates, std::not_fn(preferred));
  }
  return candidates;
}

auto only_candidate(const Listing& listing, Kind kind) -> std::optional<Result<ModelFile>> {
  const auto candidates = best_candidates(listing, kind);
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() == 1) return identify_model_file(candidates.front());
  return invalid("{} holds several model files ({}); give the path of each one to serve", quote(listing.path.native()),
                 quote_all(candidates, [](const fs::path& path) { return path.filename().native(); }));
}

/// Training code often has a model.py too, which only defines a network.
auto is_python_model(const fs::path& path) -> bool {
  if (path.filename() != "model.py") return false;
  const auto file = sample_file(path, 1 << 20);
  return file && file->head.contains("TritonPythonModel");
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
  if (!row || (row->matches && !row->matches(file))) return explain_unknown(file);
  PORTICO_TRY(check_weights(path, *row));
  if (path.filename() != saved_model_graph) return ModelFile{path, row->format};
  return ModelFile{path.has_parent_path() ? path.parent_path() : ".", Format::saved_model};
}

auto find_model_file(const Listing& listing) -> std::optional<Result<ModelFile>> {
  const auto graph = std::ranges::find(listing.files, saved_model_graph, &fs::path::filename);
  if (graph != listing.files.end()) return identify_model_file(*graph);
  return only_candidate(listing, Kind::native);
}

auto find_worker_model(const Listing& listing) -> std::optional<Result<ModelFile>> {
  const auto source = std::ranges::find_if(listing.files, is_python_model);
  return source == listing.files.end() ? only_candidate(listing, Kind::framework) : identify_model_file(*source);
}

auto is_model_of(const Listing& listing, const fs::path& file) -> bool {
  auto candidates = best_candidates(listing, Kind::native);
  if (candidates.empty()) std::ranges::copy_if(listing.files, std::back_inserter(candidates), is_python_model);
  if (candidates.empty()) candidates = best_candidates(listing, Kind::framework);
  return std::ranges::all_of(candidates, [&](const fs::path& path) { return path.stem() == file.stem(); });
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
