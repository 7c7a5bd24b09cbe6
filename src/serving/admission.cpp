#include "serving/admission.h"

#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/validation.h"

namespace portico {
namespace {

auto first_stage(const ModelVersion& model, Request& request) -> Result<Stage*> {
  const auto found = model.servables.find(request.signature);
  if (found == model.servables.end()) {
    return invalid("there is no signature {}; the signatures are {}", quote(request.signature),
                   quote_all(std::views::keys(model.servables)));
  }
  PORTICO_TRY(arrange(request, found->second->signature()));
  return found->second.get();
}

}  // namespace

void admit(const ModelVersion& model, Job job) {
  if (const auto stage = first_stage(model, job.request)) {
    (*stage)->accept(std::move(job));
  } else {
    job.refuse(stage.error());
  }
}

}  // namespace portico
