#include "serving/model_version.h"

#include <ranges>
#include <utility>

#include "base/text.h"
#include "serving/validation.h"

namespace portico {
namespace {

auto admit(const ModelVersion& model, Request& request) -> Result<Servable*> {
  const auto found = model.servables.find(request.signature);
  if (found == model.servables.end()) {
    return invalid("there is no signature {}; the signatures are {}", quote(request.signature),
                   quote_all(std::views::keys(model.servables)));
  }
  PORTICO_TRY(arrange(request, found->second->signature()));
  return found->second.get();
}

}  // namespace

auto ModelVersion::statistics() const -> Statistics { return {}; }

void ModelVersion::submit(Request request, std::unique_ptr<Sink> sink) const {
  if (const auto servable = admit(*this, request)) {
    (*servable)->submit(std::move(request), std::move(sink));
  } else {
    sink->complete(Failure{servable.error()});
  }
}

}  // namespace portico
