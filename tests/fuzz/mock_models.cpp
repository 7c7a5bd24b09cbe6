#include "mock_models.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "serving/job.h"
#include "serving/meter.h"
#include "serving/text_names.h"
#include "serving/validation.h"

namespace portico::fuzzing {
namespace {

using Answer = auto (*)(const Request&, const Signature&) -> Response;

class MockStage final : public Stage {
 public:
  MockStage(Signature signature, Answer answer) : signature_{std::move(signature)}, answer_{answer} {}

  auto signature() const -> const Signature& override { return signature_; }
  void accept(Job&& job) override { job.end(run(job.request), {job.arrived, job.arrived}); }

 private:
  auto run(Request& request) const -> Result<Response> {
    for (const auto& [name, tensor] : request.inputs) {
      const std::size_t width = std::max(width_of(tensor.type), 1UZ);
      PORTICO_CHECK(reinterpret_cast<std::uintptr_t>(tensor.data.view.data()) % width == 0);
      PORTICO_CHECK(Tensor::from_bytes(tensor.type, tensor.shape, Buffer::copy_of(tensor.data.view).freeze()));
      PORTICO_TRY(check_input(signature_.inputs[*index_of(signature_.inputs, name)], tensor));
    }
    if (request.outputs.empty())
      for (const TensorSpec& output : signature_.outputs) request.outputs.push_back({.name = output.name});
    return answer_(request, signature_);
  }

  Signature signature_;
  Answer answer_;
};

auto give_back(const Request& request, const Signature&) -> Response {
  Response response;
  for (const WantedOutput& wanted : request.outputs)
    for (const NamedTensor& input : request.inputs)
      if (wanted.name == "same_" + input.name) response.outputs.push_back({wanted.name, input.tensor});
  return response;
}

auto give_ones_for_each_text(const Request& request, const Signature& signature) -> Response {
  const NamedTensor& first = request.inputs.front();
  const Tensor& texts = first.name == text_names::lengths ? first.tensor : request.inputs.back().tensor;
  const TensorSpec& output = signature.outputs.front();
  const Shape shape{texts.shape.front(), output.shape->back()};
  const std::vector ones(element_count(shape), 1.0F);
  return {.outputs = {{output.name, make_tensor(DType::f32, shape, std::span{ones})}},
          .parameters = {{std::string{text_names::token_count}, std::int64_t{1}}}};
}

auto model_of(Signature signature, Answer answer) -> std::shared_ptr<ModelVersion> {
  auto model = std::make_shared<ModelVersion>();
  model->spec.name = "m";
  model->row_axis = signature.inputs.front().shape ? RowAxis::present : RowAxis::unclear;
  model->servables[""] = std::make_shared<MockStage>(std::move(signature), answer);
  model->meter = std::make_shared<Meter>(false);
  return model;
}

/// Each input comes back as "same_NAME".
auto echo(const std::vector<TensorSpec>& inputs) -> ModelHandle {
  Signature signature{inputs, inputs};
  for (TensorSpec& output : signature.outputs) output.name.insert(0, "same_");
  return model_of(std::move(signature), give_back);
}

auto list_of(DType type, std::string_view name) -> TensorSpec { return {std::string{name}, type, Shape{any_size}}; }

auto text_model_of(const Signature& signature) -> std::shared_ptr<ModelVersion> {
  auto model = model_of(signature, give_ones_for_each_text);
  const Signature of_network{{list_of(DType::i64, "input_ids")}, signature.outputs};
  model->servables.emplace(text_names::tensors_signature,
                           std::make_shared<MockStage>(of_network, give_ones_for_each_text));
  return model;
}

auto embedder() -> ModelHandle {
  const TensorSpec output{std::string{text_names::embedding}, DType::f32, Shape{any_size, 3}};
  auto model = text_model_of({{list_of(DType::bytes, text_names::text)}, {output}});
  const Signature of_ids{{list_of(DType::i64, text_names::lengths), list_of(DType::i64, text_names::ids)}, {output}};
  model->servables.emplace(text_names::token_ids_signature,
                           std::make_shared<MockStage>(of_ids, give_ones_for_each_text));
  model->spec.text = {.max_length = 8,
                      .single_template = {{.id = 1}, {.kind = TemplatePiece::Kind::text}, {.id = 2}},
                      .vocabulary_size = 100,
                      .embedding = EmbeddingSettings{.normalize = true}};
  return model;
}

auto reranker() -> ModelHandle {
  auto model = text_model_of({{list_of(DType::bytes, text_names::text), list_of(DType::bytes, text_names::text_pair)},
                              {{"logits", DType::f32, Shape{any_size, 1}}}});
  model->spec.text = {.max_length = 8,
                      .pair_template = {{.kind = TemplatePiece::Kind::text}, {.kind = TemplatePiece::Kind::text_pair}}};
  return model;
}

}  // namespace

auto mock_models() -> std::map<std::string_view, ModelHandle> {
  const Shape rows{any_size, 3};
  std::map<std::string_view, ModelHandle> models{
      {"any_rank", echo({{.name = "x"}})},
      {"any_type", echo({{.name = "x", .any_type = true}})},
      {"columns", echo({{.name = "x", .shape = rows, .columns = {"age", "height", "weight"}}})},
      {"fixed", echo({{.name = "x", .shape = Shape{4, 3}}})},
      {"labels", echo({{.name = "x", .shape = rows, .labels = {"a", "b", "c"}, .softmax = true}})},
      {"pair", echo({{.name = "x", .shape = rows}, list_of(DType::bytes, "y")})},
      {"picture", echo({{.name = "x", .shape = Shape{any_size, 3, 1, 1}, .also_takes = Encoded::images}})},
      {"embedder", embedder()},
      {"reranker", reranker()},
  };
  for (const DTypeRow& row : dtypes) models[row.name] = echo({{"x", row.type, Shape{any_size, any_size}}});
  return models;
}

}  // namespace portico::fuzzing
