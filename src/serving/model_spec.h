#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/engine.h"
#include "base/clock.h"
#include "media/detect_settings.h"
#include "media/image_settings.h"
#include "media/text_settings.h"

namespace portico {

struct BatchingSpec {
  enum class Mode {
    automatic,  ///< Only if the graph shows that rows are independent, and a trial that it pays.
    declared,   ///< The model's owner vouches that rows are independent.
    off,
  };

  Mode mode = Mode::automatic;
  std::size_t max_rows = 64;
  Duration max_delay{};                     ///< How long a request may wait for its batch to fill.
  std::vector<std::size_t> preferred_rows;  ///< Sizes at which a batch stops waiting, besides `max_rows`.

  auto operator==(const BatchingSpec&) const -> bool = default;
};

/// For the waiting requests of one priority. Zero means no limit.
struct QueueRule {
  std::size_t max_size = 0;
  Duration timeout{};
  bool late_goes_last = false;  ///< A request past its timeout waits behind the rest instead of being refused.

  auto operator==(const QueueRule&) const -> bool = default;
};

struct QueueSpec {
  std::uint64_t priority_levels = 0;   ///< Zero for any number.
  std::uint64_t default_priority = 0;  ///< For requests with none, or with one past the levels.
  QueueRule default_rule;
  std::map<std::uint64_t, QueueRule> rules;  ///< By priority.

  auto priority_for(std::uint64_t asked) const -> std::uint64_t {
    return asked == 0 || (priority_levels > 0 && asked > priority_levels) ? default_priority : asked;
  }

  auto rule_for(std::uint64_t priority) const -> const QueueRule& {
    const auto own = rules.find(priority);
    return own == rules.end() ? default_rule : own->second;
  }

  auto operator==(const QueueSpec&) const -> bool = default;
};

/// What a configuration promises clients about one tensor. What it leaves out is the model's own.
struct DeclaredTensor {
  std::string name;
  std::optional<DType> type;
  std::optional<Shape> shape;        ///< Whole, with any axis of rows.
  std::optional<Shape> model_shape;  ///< If the model wants the same elements in another shape. Whole too.
  bool optional = false;

  auto operator==(const DeclaredTensor&) const -> bool = default;
};

/// What a configuration leaves to be settled once the model's own tensors are known.
struct Completion {
  /// Whether axis 0 holds rows, where there is no `max_rows`. If it does, declared shapes leave it out.
  enum class Rows {
    unsaid,  ///< Shapes are whole, and nothing is settled.
    no,
    if_free,       ///< On every tensor.
    if_in_layout,  ///< If every tensor's layout starts with N, too.
  };

  Rows rows = Rows::unsaid;
  bool pads_scalars = false;     ///< A tensor with no declared shape, and no axis besides rows, gets one of size 1.
  bool one_row_will_do = false;  ///< For a model that was exported with one, whatever `max_rows` says.

  auto operator==(const Completion&) const -> bool = default;
};

/// It must fit the model, and may be narrower. An empty list declares nothing.
struct DeclaredInterface {
  std::vector<DeclaredTensor> inputs;
  std::vector<DeclaredTensor> outputs;  ///< Others are hidden.
  std::int64_t max_rows = 0;            ///< If not 0, all inputs have the same size on axis 0, from 1 to this.
  Completion completion;
  std::string origin;    ///< The file, which is named in messages.
  bool streams = false;  ///< A request may get any number of responses.

  auto operator==(const DeclaredInterface&) const -> bool = default;
};

struct WarmUpInput {
  std::optional<DType> type;  ///< By default, the input's.
  Shape shape;                ///< As clients send it.
  bool random = false;
  std::string data;  ///< Raw elements, repeated to fill the shape. Without it or `random`, zeros or empty strings.

  auto operator==(const WarmUpInput&) const -> bool = default;
};

/// A request that runs before a version serves.
struct WarmUp {
  std::string name;
  std::map<std::string, WarmUpInput> inputs;
  std::size_t count = 1;
  std::int64_t open_rows = 0;  ///< If not 0, it goes before each shape once completion has found an axis of rows.
  bool must_succeed = true;    ///< Otherwise a failure is only noted, and inputs left out are made up.

  auto operator==(const WarmUp&) const -> bool = default;
};

struct Labels {
  std::vector<std::string> names;  ///< By class index. An empty one is a class with no name.
  std::string origin;              ///< The file, which is watched and named in messages.
  bool any_count = false;          ///< They may be more or fewer than the classes.

  auto operator==(const Labels&) const -> bool = default;
};

struct InputSettings {
  std::optional<ImageSettings> image;
  std::vector<std::string> columns;  ///< The named values of a row that fill this matrix.

  auto operator==(const InputSettings&) const -> bool = default;
};

struct OutputSettings {
  std::optional<Labels> labels;
  bool softmax = false;  ///< Before ranking; the tensor itself is left as it is.
  std::optional<DetectSettings> detect;

  auto operator==(const OutputSettings&) const -> bool = default;
};

struct PipelineSpec;

/// Held by pointer, since its steps may have specs of their own, but compared by value.
struct SharedPipeline {
  std::shared_ptr<const PipelineSpec> spec;

  auto operator==(const SharedPipeline& other) const -> bool;
};

/// One version of a model, as every source and configuration format describes it.
struct ModelSpec {
  std::string name;
  std::int64_t version = 1;
  ModelFile file;
  std::filesystem::path settings_path;  ///< The portico.yaml that it reads, or would read. Empty if none can apply.
  std::string engine;                   ///< Empty to choose by the file's format.
  std::string preferred_engine;         ///< Outranks that choice, except on a CUDA device.
  std::string python;                   ///< The interpreter of a model that runs in a worker. Empty for the usual one.
  std::map<std::string, SharedPipeline> pipelines;  ///< By signature name, if its format is `pipeline`.
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  BatchingSpec batching;
  QueueSpec queue;

  std::optional<unsigned> replicas;  ///< Runs at once. By default, as many as the cores allow.
  std::optional<unsigned> threads;   ///< Cores for one run. By default, a replica's share.
  GraphEdits edits;
  std::map<std::string, std::string> engine_properties;
  DeclaredInterface declared;
  std::vector<WarmUp> warm_ups;

  /// By tensor name. A name that the model lacks, or a setting that does not fit its tensor, fails the load.
  std::map<std::string, InputSettings> inputs;
  std::map<std::string, OutputSettings> outputs;

  std::optional<TextSettings> text;  ///< With it, the default signature takes strings: see text_names.h.

  /// From flags, which name no tensor: they go to those that they fit, of which there must be one, and outrank the
  /// rest.
  std::optional<ImageSettings> forced_image;
  std::optional<Labels> forced_labels;

  /// From files that came with the model: used where they fit and nothing above applies. An error is what a request
  /// with pictures is told, since a model must serve tensors even if those files ask for what we cannot do.
  std::optional<Result<ImageSettings>> found_image;
  std::optional<Labels> found_labels;

  std::string platform;            ///< What metadata calls it. By default, the engine's name.
  std::string wire_config;         ///< A serialised message, which its reader leaves for the protocol that returns it.
  std::vector<std::string> notes;  ///< For its owner, one line each: settings that have no effect, files passed over.

  auto operator==(const ModelSpec&) const -> bool = default;
};

}  // namespace portico
