#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "repository/tfserving/config_files.h"
#include "rollout/source.h"

namespace tensorflow::serving {
class ModelServerConfig;
}

namespace portico::tfserving {

/// What flags say of every model.
struct CommonSettings {
  std::optional<Batching> batching;
  bool batching_per_model = false;  ///< It comes from each version's batching_params.pbtxt instead.
  bool prefers_tflite = false;
  std::optional<unsigned> threads;
};

struct ListSettings {
  std::filesystem::path config_file;  ///< If it is empty, the one model below is served.
  Duration reread_interval{};         ///< Zero to read the file once.
  std::string model_name;
  std::string model_base_path;
  CommonSettings common;
  bool clients_load_anything = false;
};

/// The models that TensorFlow Serving would serve: those of its flags or models.config, until a client sends others.
/// Callable from any thread.
class ModelList {
 public:
  explicit ModelList(ListSettings settings);

  /// As `Source::list`.
  auto entries() -> Result<std::vector<ModelEntry>>;

  /// As `Source::remotes`. No client's list changes them.
  auto remotes() -> std::vector<std::string>;

  /// It holds until the file changes. Unless the settings allow more, a client's models must lie beside the owner's,
  /// and only the owner's may run code.
  auto replace(const tensorflow::serving::ModelServerConfig& config) -> Result<void>;

 private:
  void read_file();
  void adopt(const tensorflow::serving::ModelServerConfig& config);
  auto is_open_to_clients(const std::filesystem::path& folder) const -> bool;
  auto guarded_entries_of(const tensorflow::serving::ModelServerConfig& config) const
      -> Result<std::vector<ModelEntry>>;
  auto resolve(const std::string& base_path) const -> std::filesystem::path;
  auto entries_of(const tensorflow::serving::ModelServerConfig& config) const -> Result<std::vector<ModelEntry>>;

  ListSettings settings_;
  std::filesystem::path home_;  // Where relative paths start.

  std::mutex mutex_;
  Result<std::vector<ModelEntry>> entries_;
  std::vector<std::filesystem::path> owners_folders_;
  std::vector<std::string> owners_remotes_;
  std::optional<Result<std::string>> file_text_;
  TimePoint next_read_ = never;
};

}  // namespace portico::tfserving
