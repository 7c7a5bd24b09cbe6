#include "capi/call.h"

#include <utility>

#include "capi/response.h"

namespace portico::capi {

auto Call::begin(portico_server& server, const portico_request& request) -> Outcome<Request> {
  PORTICO_ASSIGN(pass_, server.admit());
  PORTICO_ASSIGN(model_, server.catalog().find(request.model, request.version));
  const auto refuse = [&](const Error& error) {
    model_->count_refusal(error.code);
    return Failure{about_model(request.model, error)};
  };

  auto prepared = request.snapshot();
  if (!prepared) return refuse(prepared.error());
  auto outputs = buffers_.plan(request, model_->default_signature());
  if (!outputs) return refuse(outputs.error());
  prepared->outputs = *std::move(outputs);
  prepared->cancellation = server.giving_up();
  return prepared;
}

auto Call::finish(Result<Response>&& answer, portico_response*& response) const -> Outcome<> {
  if (!answer) return Failure{about_model(model_->spec.name, answer.error())};
  PORTICO_TRY(buffers_.fill(*answer));
  response = new portico_response{model_->spec.version, *std::move(answer)};
  return {};
}

}  // namespace portico::capi
