#include "serving/model_version.h"

#include <utility>

#include "serving/admission.h"
#include "serving/measurements.h"
#include "serving/meter.h"

namespace portico {

auto ModelVersion::statistics() const -> Statistics { return meter->read().statistics; }

void ModelVersion::count_refusal(Errc cause, Arrival arrival) const { meter->count_refusal(cause, arrival); }

void ModelVersion::submit(Request request, std::unique_ptr<Sink> sink) const {
  admit(*this, {.request = std::move(request), .sink = std::move(sink), .meter = meter.get()});
}

void ModelVersion::probe(Request request, std::unique_ptr<Sink> sink) const {
  admit(*this, {.request = std::move(request), .sink = std::move(sink), .is_urgent = true});
}

}  // namespace portico
