#include "protocols/mindspore/positional.h"

#include <ranges>

#include "base/text.h"
#include "protocols/mindspore/services.h"

namespace portico::mindspore {

auto find_only_model(const Catalog& catalog) -> Result<ModelHandle> {
  const ModelStatuses models = catalog.statuses();
  if (models.empty()) return fail(Errc::unavailable, "there is no model yet; try again");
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

auto with_every_output(Result<Response> answer, const ModelVersion& model) -> Result<Response> {
  const std::vector<TensorSpec>& specs = model.default_signature().outputs;
  if (!answer || answer->outputs.size() == specs.size()) return answer;
  return fail(Errc::internal, "it gave only the outputs {}, but this protocol needs all, since it goes by position",
              quote_all(answer->outputs, &NamedTensor::name));
}

auto too_many_inputs(const Signature& signature) -> Failure {
  return invalid("the request has more inputs than the model's {}, which are {}", signature.inputs.size(),
                 quote_all(signature.inputs, &TensorSpec::name));
}

}  // namespace portico::mindspore
