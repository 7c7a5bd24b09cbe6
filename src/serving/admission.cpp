#include "serving/admission.h"

#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/meter.h"
#include "serving/validation.h"

namespace portico {

auto first_stage(const ModelVersion& model, std::string_view signature) -> Result<Stage*> {
  const auto found = signature.empty() ? model.servables.begin() : model.servables.find(signature);
  if (found != model.servables.end()) return found->second.get();
  const auto named = std::ranges::subrange{model.servables.upper_bound(""), model.servables.end()};
  if (named.empty()) return invalid("there is no signature {}; the model has only its default", quote(signature));
  return invalid("there is no signature {}; the model has {}{}", quote(signature),
                 model.servables.contains("") ? "its default and " : "", quote_all(std::views::keys(named)));
}

void admit(const ModelVersion& model, Job job) {
  if (job.meter) job.meter->count_admission();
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
