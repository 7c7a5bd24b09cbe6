#pragma once

// What the REST and gRPC forms of the 2020 protocol have in common.

#include <cstddef>
#include <utility>

#include "base/byte_budget.h"
#include "serving/catalog.h"
#include "serving/single_response.h"

namespace portico::mindspore {

/// These requests name no model, so there must be just one.
auto find_only_model(const Catalog& catalog) -> Result<ModelHandle>;

/// The error for a request with more tensors than the model has inputs.
auto too_many_inputs(const Signature& signature) -> Failure;

/// A Python model may leave some out.
auto with_every_output(Result<Response> answer, const ModelVersion& model) -> Result<Response>;

/// Holds the model and `lease` until `on_answer(model, Result<Response>)` has been called.
template <class OnAnswer>
void submit_positional(ModelHandle model, Request request, Lease lease, OnAnswer on_answer) {
  const ModelHandle pinned = model;
  pinned->submit(std::move(request), single_response([model = std::move(model), lease = std::move(lease),
                                                      on_answer = std::move(on_answer)](Result<Response> answer) {
                   on_answer(*model, with_every_output(std::move(answer), *model));
                 }));
}

}  // namespace portico::mindspore
