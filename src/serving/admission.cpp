#include "serving/admission.h"

#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/meter.h"
#include "serving/text_names.h"
#include "serving/validation.h"

namespace portico {
namespace {

/// Not every protocol can name a signature, so a model that takes text knows its own tensors by their names.
void choose_by_inputs(const ModelVersion& model, Request& request) {
  if (!request.signature.empty() || request.inputs.empty()) return;
  const Signature& own = model.servables.find(text_names::tensors_signature)->second->signature();
  if (index_of(own.inputs, request.inputs.front().name)) request.signature = text_names::tensors_signature;
}

}  // namespace

auto first_stage(const ModelVersion& model, std::string_view signature) -> Result<Stage*> {
  const auto found = signature.empty() ? model.servables.begin() : model.servables.find(signature);
  if (found != model.servables.end()) return found->second.get();
  const auto named = std::ranges::subrange{model.servables.upper_bound(""), model.servables.end()};
  if (named.empty()) return invalid("there is no signature {}; the model has only its default", quote(signature));
  return invalid("there is no signature {}; the model has {}{}", quote(signature),
                 model.servables.contains("") ? "its default and " : "", quote_all(std::views::keys(named)));
}

void admit(const ModelVersion& model, Job&& job) {
  if (job.meter) job.meter->count_admission();
  if (model.spec.text) choose_by_inputs(model, job.request);
  const auto stage = first_stage(model, job.request.signature).and_then([&](Stage* first) {
    return arrange(job.request, first->signature()).transform([&] { return first; });
  });
  if (stage) {
    (*stage)->accept(std::move(job));
  } else {
    job.refuse(stage.error());
  }
}

}  // namespace portico
