#include "repository/triton/fastdeploy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <system_error>
#include <utility>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "repository/model_file.h"
#include "repository/triton/scheduling.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;

auto only_a_hint(std::string_view engine) -> std::string {
  return std::format(
      "the engine {} is only a hint here: ONNX files run on ONNX Runtime, Paddle 2's on OpenVINO, and Paddle 3's in "
      "Python",
      quote(engine));
}

/// In the order of their sizes.
constexpr auto shape_entries = std::to_array<std::string_view>({"min_shape", "opt_shape", "max_shape"});
constexpr std::size_t optimal = 1;

struct GivenShape {
  Shape sizes;
  Key key;
};

/// By input, each of `shape_entries`.
using Shapes = std::map<std::string, std::array<std::optional<GivenShape>, shape_entries.size()>>;

auto parse_shape(std::string_view text, const Key& key) -> Result<GivenShape> {
  Shape sizes;
  for (const std::string_view word : absl::StrSplit(text, absl::ByAsciiWhitespace{}, absl::SkipEmpty{})) {
    sizes.push_back(parse_number<std::int64_t>(word).value_or(any_size));
  }
  if (sizes.empty() || std::ranges::min(sizes) < 0) {
    return key.invalid(R"(expected sizes with spaces between them, batch first, such as "1 3 224 224", got {})",
                       quote(text));
  }
  if (const auto count = checked_element_count(sizes); !count) return key.blame(count.error());
  return GivenShape{std::move(sizes), key};
}

auto read_shapes(const Accelerator& accelerator, std::size_t which, Shapes& shapes) -> Result<void> {
  for (const auto& [input, text] : in_order(accelerator.entry.parameters())) {
    PORTICO_ASSIGN(shapes[input].at(which), parse_shape(text, accelerator.key["parameters"].entry(input)));
  }
  return {};
}

auto check_order(const Shapes::mapped_type& given) -> Result<void> {
  const GivenShape* smaller = nullptr;
  for (const std::optional<GivenShape>& shape : given) {
    if (!shape) continue;
    if (smaller && !std::ranges::equal(smaller->sizes, shape->sizes, std::less_equal{})) {
      return shape->key.invalid("{} comes after {}; expected min_shape <= opt_shape <= max_shape on every axis",
                                describe(shape->sizes), describe(smaller->sizes));
    }
    smaller = &*shape;
  }
  return {};
}

auto check_fit(const Shapes::mapped_type& given, const DeclaredTensor& input) -> Result<void> {
  if (!input.shape) return {};
  const Shape& declared = input.model_shape ? *input.model_shape : *input.shape;
  const auto fits = [](std::int64_t size, std::int64_t wanted) { return wanted == any_size || size == wanted; };
  for (const std::optional<GivenShape>& shape : given) {
    if (!shape || std::ranges::equal(shape->sizes, declared, fits)) continue;
    return shape->key.invalid("expected the input's whole shape, {}, got {}", describe(declared),
                              describe(shape->sizes));
  }
  return {};
}

/// TensorRT builds its kernels for these. Here, opt_shape is the size to warm up with.
auto apply_shapes(const Shapes& shapes, ModelSpec& spec) -> Result<void> {
  const DeclaredInterface& declared = spec.declared;
  WarmUp warm_up{.name = std::string{shape_entries[optimal]}, .must_succeed = false};
  for (const auto& [name, given] : shapes) {
    PORTICO_TRY(check_order(given));
    const auto input = std::ranges::find(declared.inputs, name, &DeclaredTensor::name);
    if (input != declared.inputs.end()) {
      PORTICO_TRY(check_fit(given, *input));
      if (input->model_shape) continue;  // Clients, and so warm-ups, send another shape.
    } else if (!declared.inputs.empty()) {
      // Paddle takes the shapes of tensors inside the graph too.
      spec.notes.push_back(std::format("the shapes of {} have no effect here: it is not an input", quote(name)));
      continue;
    }
    if (!given[optimal]) continue;
    Shape& shape = warm_up.inputs[name].shape = given[optimal]->sizes;
    if (declared.max_rows > 0) shape.front() = std::clamp<std::int64_t>(shape.front(), 1, declared.max_rows);
  }
  if (!warm_up.inputs.empty()) spec.warm_ups.push_back(std::move(warm_up));
  return {};
}

/// The last that is named wins, from either list and on any device.
auto read_engine(const Accelerator& accelerator, ModelSpec& spec) -> Result<void> {
  const auto& [entry, key, is_for_gpu] = accelerator;
  const std::string& name = entry.name();
  if (name == "onnxruntime" || (name == "openvino" && !is_for_gpu)) {
    spec.engine = name;
  } else if (name == "paddle" || name == (is_for_gpu ? "tensorrt" : "paddle_xpu")) {
    spec.engine.clear();
    auto note = only_a_hint(name);
    if (!std::ranges::contains(spec.notes, note)) spec.notes.push_back(std::move(note));
  } else if (!name.empty()) {
    if (!is_for_gpu) return key["name"].invalid("expected paddle, onnxruntime or openvino, got {}", quote(name));
    spec.notes.push_back(key["name"].has_no_effect(std::format("{} is not an engine for the GPU", quote(name))));
  }
  return {};
}

auto read_parameters(const Accelerator& accelerator, ModelSpec& spec) -> Result<void> {
  for (const auto& [name, text] : in_order(accelerator.entry.parameters())) {
    const Key key = accelerator.key["parameters"].entry(name);
    if (name == "encryption_key" && !text.empty()) {
      return key.refuse("encrypted models", "decrypt the files, and remove the key");
    }
    if (name == "cpu_threads" && !accelerator.is_for_gpu) {
      PORTICO_TRY(read_threads(text, spec.engine == "openvino" ? spec.replicas.value_or(1) : 1, key, spec));
    } else {
      spec.notes.push_back(key.has_no_effect());
    }
  }
  return {};
}

/// For an engine that cannot read the model's file.
void demote_to_hint(std::string& engine, ModelSpec& spec) {
  if (!engine.empty()) spec.notes.push_back(only_a_hint(std::exchange(engine, {})));
}

}  // namespace

auto configure_fastdeploy(const Config& config, ModelSpec& spec) -> Result<void> {
  // FastDeploy never compares outputs with their dims, so working configs have wrong ones.
  for (DeclaredTensor& output : spec.declared.outputs) {
    if (!output.model_shape) output.shape.reset();
  }
  spec.declared.completion.pads_scalars = false;
  spec.declared.completion.one_row_will_do = true;
  for (const std::string_view field : {"default_model_filename", "parameters"}) {
    for (const Key& key : settings_at(config, field)) spec.notes.push_back(key.has_no_effect());
  }

  Shapes shapes;
  for (const Accelerator& accelerator : accelerators_of(config)) {
    const auto* shape_entry = std::ranges::find(shape_entries, accelerator.entry.name());
    if (accelerator.is_for_gpu && shape_entry != shape_entries.end()) {
      PORTICO_TRY(read_shapes(accelerator, static_cast<std::size_t>(shape_entry - shape_entries.begin()), shapes));
    } else {
      PORTICO_TRY(read_engine(accelerator, spec));
      PORTICO_TRY(read_parameters(accelerator, spec));
    }
  }
  if (spec.engine == "openvino") spec.preferred_engine = std::exchange(spec.engine, {});
  return apply_shapes(shapes, spec);
}

auto open_fastdeploy(const fs::path& path, ModelSpec& spec) -> Result<void> {
  for (const std::string_view extension : {".onnx", ".pdmodel", ".json"}) {
    const fs::path file = fs::path{path}.replace_extension(extension);
    if (std::error_code ignored; !fs::exists(fs::symlink_status(file, ignored))) continue;
    PORTICO_ASSIGN(spec.file, identify_model_file(file));
    if (spec.file.format != Format::onnx) demote_to_hint(spec.engine, spec);
    if (spec.file.format == Format::paddle_program) demote_to_hint(spec.preferred_engine, spec);
    return {};
  }
  PORTICO_ASSIGN(const Listing listing, list_folder(path.parent_path()));
  if (auto remedy = explain_unreadable_model(listing)) return Failure{*std::move(remedy)};
  return fail(Errc::not_found, "{} holds no model; name its files model.onnx, or model.pdmodel and model.pdiparams",
              quote(listing.path.native()));
}

}  // namespace portico::triton
