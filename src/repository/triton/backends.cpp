#include "repository/triton/backends.h"

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include <absl/strings/match.h>

#include "base/text.h"
#include "repository/model_file.h"
#include "repository/triton/ensemble.h"
#include "repository/triton/fastdeploy.h"
#include "repository/triton/python.h"
#include "repository/triton/scheduling.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;

struct Setting {
  std::string_view text;
  Key key;
  ModelSpec& spec;

  auto is_on() const -> bool { return absl::EqualsIgnoreCase(text, "YES"); }
};

/// A key of `parameters`. Those in no table only tune speed.
struct Parameter {
  std::string_view name;
  Result<void> (*read)(const Setting&);
};

auto read_parameters(const Config& config, std::span<const Parameter> known, ModelSpec& spec) -> Result<void> {
  for (const auto& [name, value] : in_order(config.message.parameters())) {
    const Setting setting{value.string_value(), Key{config}["parameters"].entry(name), spec};
    if (const auto parameter = std::ranges::find(known, name, &Parameter::name); parameter != known.end()) {
      PORTICO_TRY(parameter->read(setting));
    } else {
      spec.notes.push_back(setting.key.has_no_effect());
    }
  }
  return {};
}

auto threads_of_one_run(const Setting& setting) -> Result<void> {
  return read_threads(setting.text, 1, setting.key, setting.spec);
}

/// Only OpenVINO is on offer, and only as the whole engine.
void read_accelerators(const Config& config, ModelSpec& spec) {
  for (const auto& [accelerator, key, is_for_gpu] : accelerators_of(config)) {
    if (accelerator.name() == "openvino" && !is_for_gpu) {
      spec.preferred_engine = "openvino";
      if (!accelerator.parameters().empty()) spec.notes.push_back(key["parameters"].has_no_effect());
    } else {
      spec.notes.push_back(key.has_no_effect(std::format("{} is only a hint", quote(accelerator.name()))));
    }
  }
}

/// For a backend that reads one format, whatever the file's name.
auto open_as(Format format, const fs::path& path, ModelSpec& spec) -> Result<void> {
  PORTICO_ASSIGN(const FileSample file, sample_file(path, 64));
  if (file.head.empty()) return invalid("{} is empty; export or fetch it again", quote(path.native()));
  spec.file = {path, format};
  return check_fetched(file);
}

auto is_folder(const fs::path& path) -> bool {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

// ONNX Runtime.

auto configure_onnxruntime(const Config& config, ModelSpec& spec) -> Result<void> {
  constexpr std::array parameters{Parameter{"intra_op_thread_count", threads_of_one_run}};
  read_accelerators(config, spec);
  return read_parameters(config, parameters, spec);
}

/// A model whose weights are in other files may be a folder of them all.
auto open_onnx(const fs::path& path, ModelSpec& spec) -> Result<void> {
  return open_as(Format::onnx, is_folder(path) ? path / "model.onnx" : path, spec);
}

// OpenVINO.

auto reshape_inputs(const Setting& setting) -> Result<void> {
  if (!setting.is_on()) return {};
  GraphEdits& edits = setting.spec.edits;
  for (const DeclaredTensor& input : setting.spec.declared.inputs) {
    if (!input.shape) return setting.key.invalid("input {} has no dims to take; add them", quote(input.name));
    auto& ranges = edits.ports[input.name].shape.emplace();
    for (const std::int64_t size : input.model_shape.value_or(*input.shape)) {
      ranges.push_back(size == any_size ? SizeRange{} : SizeRange{size, size});
    }
    if (edits.batch_size) ranges.front() = *edits.batch_size;
  }
  if (!edits.ports.empty()) edits.batch_size.reset();
  return {};
}

constexpr auto openvino_parameters = std::to_array<Parameter>({
    {"CPU_EXTENSION_PATH",
     [](auto& setting) -> Result<void> {
       return setting.key.refuse("custom operator libraries", "export the model with standard operators");
     }},
    {"HINT_BF16",
     [](auto& setting) -> Result<void> {
       if (setting.is_on()) setting.spec.precision = Precision::bf16;
       return {};
     }},
    {"INFERENCE_NUM_THREADS",
     [](auto& setting) {
       return read_threads(setting.text, setting.spec.replicas.value_or(1), setting.key, setting.spec);
     }},
    {"RESHAPE_IO_LAYERS", reshape_inputs},
    {"TARGET_DEVICE",
     [](auto& setting) -> Result<void> {
       setting.spec.device = absl::EqualsIgnoreCase(setting.text, "cpu") ? "cpu" : setting.text;
       return {};
     }},
});

/// This backend converts numbers between the config's types and the model's.
void convert_types(ModelSpec& spec) {
  for (const auto* side : {&spec.declared.inputs, &spec.declared.outputs}) {
    for (const DeclaredTensor& tensor : *side) {
      if (!tensor.type || tensor.type == DType::bytes) continue;
      spec.edits.ports[tensor.name].type = Conversion<DType>{*tensor.type, *tensor.type};
    }
  }
}

auto configure_openvino(const Config& config, ModelSpec& spec) -> Result<void> {
  spec.engine = "openvino";
  spec.edits.library_names = true;
  Completion& completion = spec.declared.completion;
  completion.pads_scalars = false;
  if (completion.rows == Completion::Rows::if_free) completion.rows = Completion::Rows::if_in_layout;
  // This backend gives a model its max_batch_size, whatever batch size it was exported with.
  if (spec.declared.max_rows > 0) spec.edits.batch_size = SizeRange{1, spec.declared.max_rows};
  read_accelerators(config, spec);
  PORTICO_TRY(read_parameters(config, openvino_parameters, spec));
  convert_types(spec);
  return {};
}

auto open_any(const fs::path& path, ModelSpec& spec) -> Result<void> {
  PORTICO_ASSIGN(spec.file, identify_model_file(is_folder(path) ? path / saved_model_graph : path));
  return {};
}

// TensorFlow.

auto only(std::string_view usual, const Setting& setting) -> Result<void> {
  if (setting.text == usual) return {};
  return setting.key.refuse(std::format("any but {}", quote(usual)), "export the model again with that one");
}

constexpr auto tensorflow_parameters = std::to_array<Parameter>({
    {"TF_GRAPH_TAG", [](auto& setting) { return only("serve", setting); }},
    {"TF_INIT_OPS_FILE",
     [](auto& setting) -> Result<void> {
       return setting.key.refuse("initialising operators", "export the model with its tables as constants");
     }},
    {"TF_NUM_INTRA_THREADS", threads_of_one_run},
    {"TF_SIGNATURE_DEF", [](auto& setting) { return only("serving_default", setting); }},
});

auto configure_tensorflow(const Config& config, ModelSpec& spec) -> Result<void> {
  read_accelerators(config, spec);
  return read_parameters(config, tensorflow_parameters, spec);
}

/// A config names a graph's operators, and the engine their first tensors.
auto open_graphdef(const fs::path& path, ModelSpec& spec) -> Result<void> {
  const auto rename = [](std::span<const DeclaredTensor> tensors, auto& names) {
    for (const DeclaredTensor& tensor : tensors) {
      if (!tensor.name.contains(':')) names[tensor.name + ":0"] = tensor.name;
    }
  };
  rename(spec.declared.inputs, spec.edits.input_names);
  rename(spec.declared.outputs, spec.edits.output_names);
  return open_as(Format::frozen_graph, path, spec);
}

// PyTorch.

/// A line of "TYPE NAME" for each.
auto list_tensors(std::span<const DeclaredTensor> tensors) -> std::string {
  std::string lines;
  for (const DeclaredTensor& tensor : tensors) {
    lines += std::format("{} {}\n", tensor.type ? name_of(*tensor.type) : "", tensor.name);
  }
  return lines;
}

/// TorchScript has no types, and no names for its results, so its runner takes them from the config.
auto configure_pytorch(const Config& config, ModelSpec& spec) -> Result<void> {
  constexpr std::array parameters{Parameter{"INTRA_OP_THREAD_COUNT", threads_of_one_run}};
  spec.engine_properties["inputs"] = list_tensors(spec.declared.inputs);
  spec.engine_properties["outputs"] = list_tensors(spec.declared.outputs);
  return read_parameters(config, parameters, spec);
}

// Python. Its parameters are the model's own.

auto configure_python(const Config& config, ModelSpec& spec) -> Result<void> {
  spec.declared.streams = config.message.model_transaction_policy().decoupled();
  return {};
}

auto open_python(const fs::path& path, ModelSpec& spec) -> Result<void> {
  return open_as(Format::python_model, path, spec);
}

/// An ensemble is all in its config.
constexpr Backend ensemble{.platform = ensemble_platform,
                           .configure = configure_ensemble,
                           .open = [](const fs::path&, ModelSpec&) { return Result<void>{}; },
                           .keeps_file_name = true};

/// Where a version has the files of several, the first wins.
constexpr auto backends = std::to_array<Backend>({
    {"tensorflow", "tensorflow_savedmodel", "model.savedmodel", configure_tensorflow, open_any},
    {"tensorflow", "tensorflow_graphdef", "model.graphdef", configure_tensorflow, open_graphdef},
    {"onnxruntime", "onnxruntime_onnx", "model.onnx", configure_onnxruntime, open_onnx},
    {"openvino", "", "model.xml", configure_openvino, open_any},
    {.name = "fastdeploy",
     .file = "model.pdmodel",
     .configure = configure_fastdeploy,
     .open = open_fastdeploy,
     .keeps_file_name = true},
    {.name = "tensorrt",
     .platform = "tensorrt_plan",
     .file = "model.plan",
     .remedy = "serve the ONNX file that the plan was built from, with the backend onnxruntime"},
    {"pytorch", "pytorch_libtorch", "model.pt", configure_pytorch, open_any},
    {.name = "pytorch",
     .platform = "torch_aoti",
     .file = "model.pt2",
     .remedy = "save it as TorchScript, or save it with torch.export.save and serve that file without a config"},
    {python_backend, "", "model.py", configure_python, open_python},
});

/// The backends that go with all that the config says.
auto candidates_for(const Config& config) -> Result<std::vector<const Backend*>> {
  const std::string& name = config.message.backend();
  const std::string& platform = config.message.platform();
  std::vector<const Backend*> candidates;
  for (const Backend& backend : backends) {
    const bool fits_platform = platform.empty() || platform == backend.platform;
    if (name.empty() ? fits_platform : name == backend.name && (fits_platform || backend.platform.empty())) {
      candidates.push_back(&backend);
    }
  }
  const auto has_that_file = [&](const Backend* each) { return each->file == config.message.default_model_filename(); };
  if (std::ranges::any_of(candidates, has_that_file)) std::erase_if(candidates, std::not_fn(has_that_file));
  if (!candidates.empty()) return candidates;

  if (std::ranges::contains(backends, name, &Backend::name)) {
    return Key{config}["platform"].invalid("{} does not go with the backend {}; remove one of them", quote(platform),
                                           quote(name));
  }
  if (name.empty()) {
    return Key{config}["platform"].refuse(std::format("the platform {}", quote(platform)),
                                          "its platforms are ensemble, onnxruntime_onnx, pytorch_libtorch, "
                                          "tensorflow_savedmodel and tensorflow_graphdef");
  }
  return Key{config}["backend"].refuse(
      std::format("the backend {}", quote(name)),
      "its backends are onnxruntime, openvino, tensorflow, fastdeploy, pytorch and python");
}

}  // namespace

auto named_backend(const Config& config) -> Result<const Backend*> {
  if (is_ensemble(config)) return &ensemble;
  PORTICO_ASSIGN(const auto candidates, candidates_for(config));
  const Backend& first = *candidates.front();
  const inference::ModelConfig& given = config.message;
  if (!first.open) {
    const std::string_view field = given.platform().empty() ? "default_model_filename" : "platform";
    return Key{config}[given.backend().empty() ? field : "backend"].refuse(
        std::format("the backend {}", quote(first.name)), first.remedy);
  }
  // The name of a backend's own library is as good as none.
  if (!given.runtime().empty() && given.runtime() != std::format("libtriton_{}.so", first.name)) {
    return Key{config}["runtime"].refuse("custom backends", "remove this to use the built-in one");
  }
  if (candidates.size() == 1) return &first;
  if (given.default_model_filename().empty()) return nullptr;
  return Key{config}["default_model_filename"].invalid(
      R"(the format of {} is not clear; add a line such as platform: "onnxruntime_onnx")",
      quote(given.default_model_filename()));
}

auto backend_of(const Config& config, const fs::path& version_folder) -> Result<const Backend*> {
  if (auto named = named_backend(config); !named || *named) return named;
  PORTICO_ASSIGN(auto candidates, candidates_for(config));
  for (const Backend* backend : candidates) {
    const fs::path path = version_folder / backend->file;
    if (std::error_code ignored; !fs::exists(fs::symlink_status(path, ignored))) continue;
    if (backend->open) return backend;
    return fail(Errc::unsupported, "{}: Portico does not support the backend {}; {}", quote(path.native()),
                quote(backend->name), backend->remedy);
  }
  std::erase_if(candidates, [](const Backend* backend) { return !backend->open; });
  return fail(Errc::not_found,
              "{} holds none of {}; rename the model's file, or give its backend and default_model_filename in {}",
              quote(version_folder.native()), quote_all(candidates, &Backend::file), quote(config.file.native()));
}

}  // namespace portico::triton
