#include "repository/triton/tensors.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include <absl/strings/strip.h>

#include "base/text.h"
#include "repository/labels.h"
#include "repository/model_file.h"
#include "repository/triton/layout.h"
#include "tensor/strings.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;
using Dims = google::protobuf::RepeatedField<std::int64_t>;

// For one model, since many tensors could name one large file.
constexpr std::size_t max_label_bytes = 128 << 20;
constexpr std::size_t max_warm_up_bytes = 256 << 20;

auto read_type(inference::DataType type, const Key& key) -> Result<DType> {
  if (type == inference::TYPE_STRING) return DType::bytes;
  if (const auto known = dtype_named(absl::StripPrefix(inference::DataType_Name(type), "TYPE_"))) return *known;
  return key.invalid("expected a type such as TYPE_FP32, TYPE_INT64 or TYPE_STRING");
}

/// The elements before, between and after the free sizes, which a reshape must keep.
auto fixed_runs(const Dims& dims, const Key& key) -> Result<std::vector<std::int64_t>> {
  if (std::cmp_greater_equal(dims.size(), max_rank)) return key.invalid("expected fewer than {} sizes", max_rank);
  std::vector<std::int64_t> runs{1};
  for (const std::int64_t size : dims) {
    if (size == any_size) {
      runs.push_back(1);
    } else if (size < 1) {
      return key.invalid("expected sizes of at least 1, or -1 for any, got {}", describe(dims));
    } else if (__builtin_mul_overflow(runs.back(), size, &runs.back())) {
      return key.invalid("{} has too many elements", describe(dims));
    }
  }
  return runs;
}

/// A config's shapes leave out the axis of rows.
auto whole_shape(const Dims& dims, std::optional<std::int64_t> rows) -> Shape {
  Shape shape{dims.begin(), dims.end()};
  if (rows) shape.insert(shape.begin(), *rows);
  return shape;
}

class InterfaceReader {
 public:
  InterfaceReader(const Config& config, bool auto_complete) : config_{config}, auto_complete_{auto_complete} {}

  template <class Port>
  auto read_list(const google::protobuf::RepeatedPtrField<Port>& ports, std::string_view field) const
      -> Result<std::vector<DeclaredTensor>> {
    const Key list = Key{config_}[field];
    if (ports.empty() && !auto_complete_) return list.invalid("there is none, and auto-completion is off; list them");
    std::vector<DeclaredTensor> tensors;
    std::set<std::string_view> names;
    for (int index = 0; const Port& port : ports) {
      const Key key = list[index++];
      if (port.name().empty()) return key["name"].invalid("it is missing; give the tensor's name in the model");
      if (!names.insert(port.name()).second) return key["name"].invalid("{} is listed twice", quote(port.name()));
      PORTICO_ASSIGN(tensors.emplace_back(), read(port, key));
    }
    return tensors;
  }

 private:
  auto read(const inference::ModelInput& input, const Key& key) const -> Result<DeclaredTensor> {
    if (input.format() != inference::ModelInput::FORMAT_NONE && input.dims_size() != 3) {
      return key["format"].invalid("a picture has 3 dims, got {}; mend them, or remove the format",
                                   describe(input.dims()));
    }
    PORTICO_ASSIGN(DeclaredTensor tensor, read_common(input, key));
    tensor.optional = input.optional();
    return tensor;
  }

  auto read(const inference::ModelOutput& output, const Key& key) const -> Result<DeclaredTensor> {
    return read_common(output, key);
  }

  auto read_common(const auto& port, const Key& key) const -> Result<DeclaredTensor> {
    DeclaredTensor tensor{.name = port.name()};
    if (port.data_type() != inference::TYPE_INVALID || !auto_complete_) {
      PORTICO_ASSIGN(tensor.type, read_type(port.data_type(), key["data_type"]));
    }
    if (port.dims().empty()) {
      if (auto_complete_ && !port.has_reshape()) return tensor;
      return key["dims"].invalid("there are none; for a single value, write dims: [ 1 ] reshape {{ shape: [] }}");
    }
    const auto rows = config_.message.max_batch_size() > 0 ? std::optional{any_size} : std::nullopt;
    PORTICO_ASSIGN(const auto runs, fixed_runs(port.dims(), key["dims"]));
    tensor.shape = whole_shape(port.dims(), rows);
    if (!port.has_reshape()) return tensor;

    const Dims& reshaped = port.reshape().shape();
    PORTICO_ASSIGN(const auto reshaped_runs, fixed_runs(reshaped, key["reshape"]["shape"]));
    if (runs != reshaped_runs) {
      return key["reshape"].invalid("{} cannot hold the dims {}; both need as many elements around each -1",
                                    describe(reshaped), describe(port.dims()));
    }
    tensor.model_shape = whole_shape(reshaped, rows);
    return tensor;
  }

  const Config& config_;
  bool auto_complete_;
};

class WarmUpReader {
 public:
  WarmUpReader(const Config& config, fs::path folder) : config_{config}, folder_{std::move(folder)} {}

  auto read(const inference::ModelWarmup& sample, const Key& key) -> Result<WarmUp> {
    const std::int64_t max_rows = config_.message.max_batch_size();
    if (max_rows > 0 && std::cmp_greater(sample.batch_size(), max_rows)) {
      return key["batch_size"].invalid("expected at most the max_batch_size, {}, got {}", max_rows,
                                       sample.batch_size());
    }
    WarmUp warm_up{.name = sample.name(), .count = std::max(sample.count(), 1U)};
    if (leaves_rows_open(config_)) warm_up.open_rows = sample.batch_size();
    const auto rows = max_rows > 0 ? std::optional<std::int64_t>{sample.batch_size()} : std::nullopt;
    for (const auto& [name, input] : in_order(sample.inputs())) {
      PORTICO_ASSIGN(warm_up.inputs[name], read_input(input, rows, key["inputs"].entry(name)));
    }
    return warm_up;
  }

 private:
  using Input = inference::ModelWarmup::Input;

  auto read_input(const Input& given, std::optional<std::int64_t> rows, const Key& key) -> Result<WarmUpInput> {
    PORTICO_ASSIGN(const DType type, read_type(given.data_type(), key["data_type"]));
    WarmUpInput input{.type = type, .shape = whole_shape(given.dims(), rows)};
    if (const auto count = checked_element_count(input.shape); !count) return key["dims"].blame(count.error());

    if (given.input_data_type_case() == Input::INPUT_DATA_TYPE_NOT_SET) {
      return key.invalid("it has no data; add zero_data: true, random_data: true or an input_data_file");
    }
    input.random = given.has_random_data() && type != DType::bytes;
    if (given.has_input_data_file()) {
      const Key file = key["input_data_file"];
      PORTICO_ASSIGN(const fs::path path, path_within(folder_, given.input_data_file(), file));
      auto data = read_row(path, type, element_count(given.dims()));
      if (!data) return file.blame(data.error());
      input.data = *std::move(data);
    }
    return input;
  }

  /// Numbers past the last that is needed are left unread.
  auto read_row(const fs::path& path, DType type, std::size_t count) -> Result<std::string> {
    const std::size_t size = count * width_of(type);
    const std::size_t most = type == DType::bytes ? bytes_left_ + 1 : std::min(size, bytes_left_ + 1);
    PORTICO_ASSIGN(FileSample file, sample_file(path, most));
    PORTICO_TRY(check_fetched(file));
    if (file.head.size() > bytes_left_) {
      return fail(Errc::too_large, "the warm-up files are over the limit of {}", describe_size(max_warm_up_bytes));
    }
    bytes_left_ -= file.head.size();

    if (file.head.size() < size) {
      return invalid("{} has {} bytes, but {} {} values need {}", quote(path.native()), file.head.size(), count,
                     name_of(type), size);
    }
    if (type == DType::bytes) {
      const auto strings = check_strings(as_bytes(file.head), count);
      if (!strings) return Failure{strings.error().within(quote(path.native()))};
    }
    return std::move(file.head);
  }

  const Config& config_;
  fs::path folder_;
  std::size_t bytes_left_ = max_warm_up_bytes;
};

}  // namespace

auto read_interface(const Config& config, bool auto_complete) -> Result<DeclaredInterface> {
  DeclaredInterface declared{
      .max_rows = config.message.max_batch_size(),
      .completion = {.rows = leaves_rows_open(config) ? Completion::Rows::if_free : Completion::Rows::no,
                     .pads_scalars = true},
      .origin = config.file};
  if (declared.max_rows < 0) {
    return Key{config}["max_batch_size"].invalid("expected the most rows in a request, or 0 if dims are whole, got {}",
                                                 declared.max_rows);
  }
  const InterfaceReader reader{config, auto_complete};
  PORTICO_ASSIGN(declared.inputs, reader.read_list(config.message.input(), "input"));
  PORTICO_ASSIGN(declared.outputs, reader.read_list(config.message.output(), "output"));
  return declared;
}

auto leaves_rows_open(const Config& config) -> bool {
  const auto has_dims = [](const auto& ports) {
    return std::ranges::any_of(ports, [](const auto& port) { return !port.dims().empty(); });
  };
  const inference::ModelConfig& given = config.message;
  return given.max_batch_size() == 0 && !(has_dims(given.input()) && has_dims(given.output()));
}

auto read_label_files(const Config& config, const fs::path& model_folder, ModelSpec& spec) -> Result<void> {
  std::size_t bytes = 0;
  for (int index = 0; const inference::ModelOutput& output : config.message.output()) {
    const Key key = Key{config}["output"][index++]["label_filename"];
    if (output.label_filename().empty()) continue;
    PORTICO_ASSIGN(const fs::path path, path_within(model_folder, output.label_filename(), key));
    auto labels = read_labels(path);
    if (!labels) return key.blame(labels.error());

    for (const std::string& label : labels->names) bytes += sizeof(std::string) + label.size();
    if (bytes > max_label_bytes) {
      return key.invalid("the labels of all outputs are over the limit of {}", describe_size(max_label_bytes));
    }
    labels->any_count = true;
    spec.outputs[output.name()].labels = *std::move(labels);
  }
  return {};
}

auto read_warm_ups(const Config& config, const fs::path& model_folder, ModelSpec& spec) -> Result<void> {
  WarmUpReader reader{config, model_folder / warm_up_folder};
  for (int index = 0; const inference::ModelWarmup& sample : config.message.model_warmup()) {
    const Key key = Key{config}["model_warmup"][index++];
    if (sample.batch_size() == 0) {
      spec.notes.push_back(key.has_no_effect("its batch_size is 0"));
      continue;
    }
    PORTICO_ASSIGN(spec.warm_ups.emplace_back(), reader.read(sample, key));
  }
  return {};
}

}  // namespace portico::triton
