#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "media/image_input.h"
#include "metrics/settings.h"
#include "protocols/tfserving/options.h"
#include "pull/settings.h"
#include "rollout/settings.h"
#include "rollout/source.h"
#include "serving/api.h"
#include "transport/cors_settings.h"
#include "transport/limits.h"
#include "transport/observer.h"

namespace portico {

/// Choices that outrank what each model's own files say.
struct ModelOverrides {
  std::optional<std::string> engine;
  std::optional<std::string> device;
  std::optional<std::string> python;

  // These need a single model.
  std::optional<std::string> image;  ///< A preset's name.
  std::optional<std::filesystem::path> labels;
};

struct ServerSettings {
  std::vector<Source> sources;
  RolloutSettings rollout;
  PullSettings pulling;
  Permissions permissions;
  std::optional<std::filesystem::path> api_keys_file;  ///< Without one, nobody needs a key.
  transport::CorsSettings cors;
  transport::AccessLog access_log;
  ModelOverrides overrides;
  std::optional<std::filesystem::path> compile_cache;
  std::optional<unsigned> threads;               ///< By default, as many as the process may use.
  std::optional<std::size_t> max_buffered_size;  ///< By default, a quarter of the memory limit.
  bool loads_second_copies = true;               ///< See spreading.h. They repay only a server that lives on.
  std::size_t max_queue = 1024;
  std::size_t max_pixels = ImageLimits{}.max_pixels;
  transport::Limits limits;
  bool predicts_on_any_path = false;  ///< A POST that fits no route is one for MindSpore's 2020 server.
  tfserving::Options tfserving;
  metrics::Settings metrics;
};

}  // namespace portico
