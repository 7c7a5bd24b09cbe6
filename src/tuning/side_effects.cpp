#include "tuning/side_effects.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>

#include "base/text.h"

namespace portico::tuning {
namespace {

auto takes_all_of(const TensorSpec& before, const TensorSpec& after) -> bool {
  if (before.type != after.type || (before.any_type && !after.any_type)) return false;
  if (!after.shape) return true;
  if (!before.shape || before.shape->size() != after.shape->size()) return false;
  return std::ranges::all_of(std::views::iota(0UZ, after.shape->size()), [&](std::size_t axis) {
    const SizeRange range = after.range_of(axis);
    return range.least <= std::max<std::int64_t>(before.range_of(axis).least, 1) &&
           range.most >= before.range_of(axis).most;
  });
}

void compare_inputs(const Signature& before, const Signature& after, std::vector<std::string>& found) {
  for (const TensorSpec& old : before.inputs) {
    const auto index = index_of(after.inputs, old.name);
    if (!index) {
      found.push_back(std::format("input {} is gone", quote(old.name)));
    } else if (const TensorSpec& input = after.inputs[*index]; !takes_all_of(old, input)) {
      found.push_back(std::format("input {} takes only {}, not {}", quote(old.name), describe(input), describe(old)));
    } else if (old.also_takes != Encoded::nothing && input.also_takes != old.also_takes) {
      found.push_back(std::format("input {} no longer takes {}", quote(old.name), name_of(old.also_takes)));
    }
  }
  for (const TensorSpec& input : after.inputs) {
    const auto index = index_of(before.inputs, input.name);
    if (!input.optional && (!index || before.inputs[*index].optional)) {
      found.push_back(std::format("input {} must be sent", quote(input.name)));
    }
  }
}

void compare_outputs(const Signature& before, const Signature& after, std::vector<std::string>& found) {
  // Some clients take outputs by their place.
  if (!std::ranges::equal(before.outputs, after.outputs, {}, &TensorSpec::name, &TensorSpec::name)) {
    found.push_back(std::format("the outputs are {}, not {}", quote_all(after.outputs, &TensorSpec::name),
                                quote_all(before.outputs, &TensorSpec::name)));
    return;
  }
  for (const auto& [old, output] : std::views::zip(before.outputs, after.outputs)) {
    if (!old.labels.empty() && old.labels != output.labels) {
      found.push_back(std::format("output {} loses its labels", quote(old.name)));
    }
  }
}

void warn_of_openvino(const Signature& signature, std::vector<std::string>& found) {
  found.emplace_back("OpenVINO checks less than ONNX Runtime: an index out of range gives zeros, and no error");
  for (const TensorSpec& input : signature.inputs) {
    if (std::ranges::contains(std::array{DType::i64, DType::u64, DType::u32, DType::f64}, input.type)) {
      found.push_back(std::format("input {} is {}, and OpenVINO refuses values beyond the range of {}",
                                  quote(input.name), name_of(input.type), is_floating(input.type) ? "FP32" : "INT32"));
    }
  }
}

}  // namespace

auto narrowings(const Loaded& before, const Loaded& after) -> std::vector<std::string> {
  std::vector<std::string> found;
  compare_inputs(before.signature, after.signature, found);
  compare_outputs(before.signature, after.signature, found);
  for (const std::string& name : before.signature_names) {
    if (!std::ranges::contains(after.signature_names, name)) found.push_back("signature " + quote(name) + " is gone");
  }
  return found;
}

auto cautions(const Loaded& before, const Loaded& after) -> std::vector<std::string> {
  constexpr auto declared = BatchingSpec::Mode::declared;
  const ModelSpec& old = before.spec;
  const ModelSpec& spec = after.spec;
  std::vector<std::string> found;
  if (spec.engine != old.engine && spec.engine == "openvino") warn_of_openvino(after.signature, found);
  if (spec.precision != old.precision) found.emplace_back("BF16 rounds more, and other inputs may show a larger error");
  if (spec.batching.mode == declared && old.batching.mode != declared) {
    found.emplace_back(
        "max_batch_size declares rows independent. That holds for this version, and is trusted of others");
  }
  if (spec.engine == "python" && spec.replicas.value_or(1) > old.replicas.value_or(1)) {
    found.emplace_back("each replica is a process, with its own copy of the model and of any state that it keeps");
  }
  for (const std::string& note : spec.notes) {
    if (!std::ranges::contains(old.notes, note)) found.push_back(note);
  }
  return found;
}

}  // namespace portico::tuning
