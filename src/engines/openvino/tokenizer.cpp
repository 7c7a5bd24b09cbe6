#include "engines/openvino/tokenizer.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <dlfcn.h>
#include <openvino/core/preprocess/pre_post_process.hpp>
#include <openvino/core/version.hpp>
#include <openvino/runtime/core.hpp>

#include "base/text.h"
#include "engines/openvino/compile.h"
#include "engines/openvino/errors.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

constexpr const char* ids_output = "input_ids";
constexpr const char* mask_output = "attention_mask";

/// Beside OpenVINO's own library in our packages, and in the next folder but one where Intel's wheels are installed.
auto extension_path() -> fs::path {
  constexpr std::string_view name = "libopenvino_tokenizers.so";
  Dl_info library{};
  dladdr(ov::get_openvino_version().description, &library);
  const fs::path folder = fs::path{library.dli_fname}.parent_path();
  const fs::path in_wheel = folder / "../../openvino_tokenizers/lib" / name;
  return fs::exists(folder / name) || !fs::exists(in_wheel) ? folder / name : in_wheel;
}

auto without_padding(const ov::Tensor& ids, const ov::Tensor& mask, std::size_t texts)
    -> Result<std::vector<TokenIds>> {
  std::vector<TokenIds> rows(texts);
  if (ids.get_size() == 0) return rows;  // It then has one row, however many texts there were.
  const ov::Shape& shape = ids.get_shape();
  if (shape.size() != 2 || shape[0] != texts || mask.get_shape() != shape) {
    return fail(Errc::internal, "the tokenizer gave ids of shape {} for {} texts", shape.to_string(), texts);
  }
  const auto* id = ids.data<std::int32_t>();
  const auto* is_real = mask.data<std::int32_t>();
  for (TokenIds& row : rows) {
    for (std::size_t column = 0; column < shape[1]; ++column, ++id, ++is_real) {
      if (*is_real != 0) row.push_back(*id);
    }
  }
  return rows;
}

class OpenVinoTokenizer final : public Tokenizer {
 public:
  OpenVinoTokenizer(ov::Core core, ov::CompiledModel compiled)
      : core_{std::move(core)}, compiled_{std::move(compiled)} {}

  auto encode(std::span<const std::string_view> texts) const -> Result<std::vector<TokenIds>> override try {
    ov::Tensor strings{ov::element::string, {texts.size()}};
    std::ranges::copy(texts, strings.data<std::string>());
    ov::InferRequest request = take_request();
    request.set_input_tensor(strings);
    request.infer();
    auto rows = without_padding(request.get_tensor(ids_output), request.get_tensor(mask_output), texts.size());
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(request));
    return rows;
  } catch (const std::exception& error) {
    return fail(Errc::internal, "the tokenizer failed: {}", vino::reason_of(error));
  }

 private:
  auto take_request() const -> ov::InferRequest {
    const std::scoped_lock lock{mutex_};
    if (idle_.empty()) return compiled_.create_infer_request();
    ov::InferRequest request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }

  ov::Core core_;  // It holds the extension, whose code the members below run.
  mutable std::mutex mutex_;
  mutable ov::CompiledModel compiled_;
  mutable std::vector<ov::InferRequest> idle_;
};

auto has_output(const ov::Model& model, const char* name) -> bool {
  return std::ranges::any_of(model.outputs(), [&](const auto& output) { return output.get_names().contains(name); });
}

}  // namespace

auto load_openvino_tokenizer(const fs::path& file, unsigned concurrency) -> Result<std::unique_ptr<Tokenizer>> try {
  ov::Core core;  // Of its own, so that models cannot come to depend on the extension by chance.
  core.set_property(ov::enable_mmap(false));
  core.add_extension(extension_path().string());
  const std::shared_ptr<ov::Model> model = core.read_model(file);
  if (model->inputs().size() != 1 || model->input().get_element_type() != ov::element::string ||
      !has_output(*model, ids_output) || !has_output(*model, mask_output)) {
    return invalid("{} is not a tokenizer; expected one input of strings, and the outputs '{}' and '{}'",
                   quote(file.native()), ids_output, mask_output);
  }
  ov::preprocess::PrePostProcessor conversions{model};
  for (const char* name : {ids_output, mask_output})
    conversions.output(name).tensor().set_element_type(ov::element::i32);
  PORTICO_ASSIGN(auto compiled,
                 vino::compile(core, conversions.build(), {.device = "CPU", .concurrency = concurrency}));
  return std::make_unique<OpenVinoTokenizer>(core, std::move(compiled));
} catch (const std::exception& error) {
  return invalid("OpenVINO cannot load the tokenizer {}: {}", quote(file.native()), vino::reason_of(error));
}

}  // namespace portico
