#pragma once

// A graph of steps as plain data, which every reader of pipelines gives.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "serving/model_spec.h"
#include "serving/step_settings.h"

namespace portico {

/// One of a step's inputs or outputs, by name or by position. The empty name means the only one.
using Port = std::variant<std::string, std::size_t>;

/// Where a tensor comes from.
struct Link {
  std::string step;  ///< Empty for an input of the pipeline.
  Port port;

  auto operator==(const Link&) const -> bool = default;
};

/// What one input of a step is given.
struct Feed {
  Port port;
  std::vector<Link> from;  ///< The first of these that has not been left out. Nearly always just one.
  bool each = false;       ///< The step runs once for each item along axis 0. Other feeds go whole to every item.

  auto operator==(const Feed&) const -> bool = default;
};

/// What a step that runs for each item gets, and how its results are gathered.
enum class ItemForm {
  row,    ///< [N, 4] gives items of [1, 4], and results are joined along their axis 0.
  slice,  ///< [N, 4] gives items of [4], and results are stacked along a new axis 0.
};

/// A step runs only if this tensor's one element is true, or is not zero. A tensor with no element counts as false.
struct Condition {
  Link value;
  bool negated = false;

  auto operator==(const Condition&) const -> bool = default;
};

/// A model of the catalog.
struct ModelReference {
  std::string name;
  std::string version;  ///< A number or an alias. Empty for the default.

  auto operator==(const ModelReference&) const -> bool = default;
};

/// A model that is loaded with the pipeline, once however many steps have an equal one, and is not listed.
struct PartSpec {
  ModelSpec model;  ///< Without a name, it takes one from the pipeline and its file.

  auto operator==(const PartSpec&) const -> bool = default;
};

/// A `SharedPipeline` is a group of steps, such as those that each item passes through.
using StepTarget = std::variant<ModelReference, StepSettings, PartSpec, SharedPipeline>;

struct StepSpec {
  std::string name;  ///< Distinct, and not empty.
  StepTarget target;
  std::string signature;  ///< Of a model or a part. Empty for its default.
  std::vector<Feed> inputs;
  ItemForm item_form = ItemForm::row;
  std::optional<std::int64_t> item_count;  ///< How many items there must be, if that is fixed.
  std::optional<Condition> when;
  std::string origin;  ///< The file and line, for messages. May be empty.

  auto operator==(const StepSpec&) const -> bool = default;
};

/// What it leaves out is taken from the steps that it feeds. If they do not say either, anything goes.
struct PipelineInput {
  std::string name;
  std::optional<DType> type;
  std::optional<Shape> shape;
  bool optional = false;

  auto operator==(const PipelineInput&) const -> bool = default;
};

struct PipelineOutput {
  std::string name;
  std::vector<Link> from;  ///< As in a `Feed`. It may be an input of the pipeline.

  auto operator==(const PipelineOutput&) const -> bool = default;
};

struct PipelineSpec {
  std::vector<PipelineInput> inputs;
  std::vector<StepSpec> steps;  ///< In any order.
  std::vector<PipelineOutput> outputs;
  std::vector<PartSpec> other_parts;           ///< Loaded although no step names them.
  std::vector<std::filesystem::path> watched;  ///< Files and folders that it was read from, besides the model's own.

  /// Leaving out an optional input skips the steps that need it, as a condition would. Otherwise they fail.
  bool inputs_skip_steps = false;

  /// Steps may disagree about the axis of rows: a tensor that does not fit gains or loses a leading axis of size 1 if
  /// that helps. Shapes are then not compared at load, and the pipeline's own are those of `ModelSpec::declared`.
  bool loose_shapes = false;

  auto operator==(const PipelineSpec&) const -> bool = default;
};

/// The models of the catalog that the spec's pipelines call, each once. None if it has no pipeline.
auto models_called_by(const ModelSpec& spec) -> std::vector<ModelReference>;

/// The model files of the parts of the spec's pipelines, each once.
auto files_of_parts(const ModelSpec& spec) -> std::vector<std::filesystem::path>;

}  // namespace portico
