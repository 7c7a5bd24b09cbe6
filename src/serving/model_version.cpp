#include "serving/model_version.h"

#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/job.h"
#include "serving/meter.h"
#include "serving/validation.h"

namespace portico {
namespace {

auto admit(const ModelVersion& model, Request& request) -> Result<Stage*> {
  const auto found = model.servables.find(request.signature);
  if (found == model.servables.end()) {
    return invalid("there is no signature {}; the signatures are {}", quote(request.signature),
                   quote_all(std::views::keys(model.servables)));
  }
  PORTICO_TRY(arrange(request, found->second->signature()));
  return found->second.get();
}

void begin(const ModelVersion& model, Job job) {
  if (const auto stage = admit(model, job.request)) {
    (*stage)->accept(std::move(job));
  } else {
    job.refuse(stage.error());
  }
}

}  // namespace

auto ModelVersion::statistics() const -> Statistics { return meter->read(); }

void ModelVersion::count_refusal() const { meter->count_failure({}); }

void ModelVersion::submit(Request request, std::unique_ptr<Sink> sink) const {
  begin(*this, {.request = std::move(request), .sink = std::move(sink), .meter = meter.get()});
}

void ModelVersion::probe(Request request, std::unique_ptr<Sink> sink) const {
  begin(*this, {.request = std::move(request), .sink = std::move(sink), .is_urgent = true});
}

}  // namespace portico
