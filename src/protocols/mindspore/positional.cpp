#include "protocols/mindspore/positional.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "protocols/mindspore/services.h"

namespace portico::mindspore {

auto find_only_model(const CatalogView& catalog) -> Result<ModelHandle> {
  const ModelStatuses models = catalog.statuses();
  if (models.empty()) {
    PORTICO_TRY(catalog.caller().grant().check(Need::inference_on_all_models));
    return fail(Errc::unavailable, "there is no model yet; try again");
  }
  if (models.size() > 1) {
    return invalid(
        "this protocol names no model, but the server has {}; serve one alone, with `portico serve FILE` or "
        "`portico ms_serving`",
        quote_all(std::views::keys(models)));
  }
  PORTICO_ASSIGN(ModelHandle model, catalog.find(models.begin()->first, ""));
  PORTICO_TRY(check_answers_once(*model, model->default_signature()));
  return model;
}

void want_all_outputs(Request& request, const Signature& signature) {
  const auto is_encoded = [](const NamedTensor& input) { return input.tensor.type == DType::bytes; };
  if (std::ranges::none_of(request.inputs, is_encoded)) return;
  for (const TensorSpec& output : signature.outputs) request.outputs.push_back({.name = output.name});
}

auto with_outputs_in_place(Result<Response> answer, const ModelVersion& model) -> Result<Response> {
  const std::vector<TensorSpec>& specs = model.default_signature().outputs;
  const auto in_places = [&](const Response& response) {
    return std::ranges::equal(response.outputs, specs | std::views::take(response.outputs.size()), {},
                              &NamedTensor::name, &TensorSpec::name);
  };
  if (!answer || in_places(*answer)) return answer;
  return fail(Errc::internal,
              "it gave only the outputs {}, which this protocol cannot tell apart, since it goes by position",
              quote_all(answer->outputs, &NamedTensor::name));
}

auto too_many_inputs(const Signature& signature) -> Failure {
  return invalid("the request has more inputs than the model's {}, which are {}", signature.inputs.size(),
                 quote_all(signature.inputs, &TensorSpec::name));
}

}  // namespace portico::mindspore
