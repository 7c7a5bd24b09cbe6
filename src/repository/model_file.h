#pragma once

// Telling which file is a model, and in what format.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "backend/engine.h"
#include "base/result.h"
#include "repository/foreign_formats.h"

namespace portico {

inline constexpr std::string_view saved_model_graph = "saved_model.pb";
inline constexpr std::string_view readable_files =
    "a .onnx, .xml (OpenVINO IR), .pdmodel, .json (Paddle 3), .pb, .tflite, .mindir, .pt (TorchScript) or .pt2 file, "
    "a SavedModel's folder, or a model.py with the class TritonPythonModel";

/// A folder's contents, sorted, without hidden entries.
struct Listing {
  std::filesystem::path path;
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> folders;
};

/// The start of a regular file.
auto sample_file(const std::filesystem::path& path, std::size_t max_bytes) -> Result<FileSample>;

auto list_folder(const std::filesystem::path& folder) -> Result<Listing>;

/// If no engine can read the file, the error says how to get one that it can.
auto identify_model_file(const std::filesystem::path& path) -> Result<ModelFile>;

/// The model among a folder's files. Nothing if none has a format that runs in the server's own process.
auto find_model_file(const Listing& listing) -> std::optional<Result<ModelFile>>;

/// The same among files that need a Python worker. They often lie beside an export, which should be tried first.
auto find_worker_model(const Listing& listing) -> std::optional<Result<ModelFile>>;

/// Whether `file` is the folder's model, in one of the formats that it has there.
auto is_model_of(const Listing& listing, const std::filesystem::path& file) -> bool;

/// For a folder with no model file: how to export or fetch one, if a file there is a model of another kind.
auto explain_unreadable_model(const Listing& listing) -> std::optional<Error>;

}  // namespace portico
