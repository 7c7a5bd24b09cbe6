#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backend/engine.h"
#include "media/image_settings.h"

namespace portico {

struct BatchingSpec {
  enum class Mode {
    automatic,  ///< Only if the graph shows that rows are independent, and a trial that it pays.
    declared,   ///< The model's owner vouches that rows are independent.
    off,
  };

  Mode mode = Mode::automatic;
  std::size_t max_rows = 64;
};

struct Labels {
  std::vector<std::string> names;  ///< By class index. An empty one is a class with no name.
  std::string origin;              ///< The file, for messages.
};

struct InputSettings {
  std::optional<ImageSettings> image;
};

struct OutputSettings {
  std::optional<Labels> labels;
  bool softmax = false;  ///< Before ranking; the tensor itself is left as it is.
};

/// One version of a model, as every source and configuration format describes it.
struct ModelSpec {
  std::string name;
  std::int64_t version = 1;
  ModelFile file;
  std::string engine;  ///< Empty to choose by the file's format.
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  BatchingSpec batching;

  /// By tensor name. A name that the model lacks, or a setting that does not fit its tensor, fails the load.
  std::map<std::string, InputSettings> inputs;
  std::map<std::string, OutputSettings> outputs;

  /// From flags, which name no tensor: they go to those that they fit, of which there must be one, and outrank the
  /// rest.
  std::optional<ImageSettings> forced_image;
  std::optional<Labels> forced_labels;

  /// From files that came with the model: used where they fit and nothing above applies. An error is what a request
  /// with pictures is told, since a model must serve tensors even if those files ask for what we cannot do.
  std::optional<Result<ImageSettings>> found_image;
  std::optional<Labels> found_labels;
};

}  // namespace portico
