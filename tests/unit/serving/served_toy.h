#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "serving/loader.h"
#include "serving/single_response.h"
#include "serving/toy_network.h"
#include "support/manual_executor.h"
#include "support/results.h"

namespace portico::testing {

/// 0, 1, 2 and so on.
inline auto counting(Shape shape) -> Tensor {
  std::vector<float> values(element_count(shape));
  for (float next = 0; float& value : values) value = next++;
  return make_tensor<float>(DType::f32, std::move(shape), values);
}

/// A toy that is loaded and called as a server would. Set `toy` and `spec` before the first call.
class ServedToy : public ::testing::Test {
 protected:
  auto try_load() -> Result<ModelHandle> {
    return load_model(
        spec, engine,
        {.queues = {workers, alarms, cores}, .budget = budget, .limits = limits, .idle_cores = idle_cores});
  }

  auto load_error() -> std::string { return message_of(try_load()); }

  auto model() -> const ModelVersion& {
    if (!handle) handle = must(try_load());
    return *handle;
  }

  /// Once there is an answer, its outputs' names and shapes, or its error.
  auto submit(Request request) -> const std::string& {
    std::string& text = answers.emplace_back();
    model().submit(std::move(request), single_response([this, &text](Result<Response> answer) {
                     if (!answer) text = answer.error().message;
                     last_response = std::move(answer).value_or(Response{});
                     for (const auto& [name, tensor] : last_response.outputs) text += name + describe(tensor.shape);
                   }));
    return text;
  }

  auto ask(Request request) -> std::string {
    const std::string& text = submit(std::move(request));
    workers.run_all();
    return text;
  }

  auto ask(Shape shape) -> std::string { return ask({.inputs = {{"x", counting(std::move(shape))}}}); }

  /// Makes the toy take [N, 2, 2, 3] pictures, and give zeros for them.
  void take_pictures() {
    toy.signature.inputs = {{"x", DType::u8, Shape{any_size, 2, 2, 3}}};
    toy.compute = [](const Tensor& x) { return Toy::multiples(counting({x.shape[0], 1})); };
  }

  /// A BMP file of one black pixel.
  static auto picture() -> std::string {
    std::string file(58, '\0');
    for (const auto& [offset, value] : std::vector<std::pair<int, char>>{
             {0, 'B'}, {1, 'M'}, {2, 58}, {10, 54}, {14, 40}, {18, 1}, {22, 1}, {26, 1}, {28, 24}}) {
      file[offset] = value;
    }
    return file;
  }

  ByteBudget budget{1UZ << 20};
  ImageLimits limits;
  unsigned cores = 1;
  const IdleCores* idle_cores = nullptr;
  Toy toy;
  ToyEngine engine{toy};
  ManualExecutor workers;
  ManualExecutor loop;
  AlarmClock alarms;
  ModelSpec spec{.name = "toy", .batching = {.mode = BatchingSpec::Mode::off}};
  ModelHandle handle;
  std::deque<std::string> answers;
  Response last_response;
};

}  // namespace portico::testing
