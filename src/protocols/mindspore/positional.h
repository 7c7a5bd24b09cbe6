#pragma once

// What the REST and gRPC forms of the 2020 protocol have in common.

#include <cstddef>
#include <utility>

#include "base/byte_budget.h"
#include "serving/catalog_view.h"
#include "serving/single_response.h"

namespace portico::mindspore {

/// These requests name no model, so the caller must have just one.
auto find_only_model(const CatalogView& catalog) -> Result<ModelHandle>;

/// The error for a request with more tensors than the model has inputs.
auto too_many_inputs(const Signature& signature) -> Failure;

/// Unless it is told to, a detector that gets pictures leaves out its first outputs.
void want_all_outputs(Request& request, const Signature& signature);

/// Fails if the model left out an output, other than at the end.
auto with_outputs_in_place(Result<Response> answer, const ModelVersion& model) -> Result<Response>;

/// Holds the model and `lease` until `on_answer(model, Result<Response>)` is called.
template <class OnAnswer>
void submit_positional(ModelHandle model, Request request, Lease lease, OnAnswer on_answer) {
  want_all_outputs(request, model->default_signature());
  const ModelHandle pinned = model;
  pinned->submit(std::move(request),
                 single_reply(std::move(lease),
                              [model = std::move(model), on_answer = std::move(on_answer)](Result<Response> answer) {
                                on_answer(*model, with_outputs_in_place(std::move(answer), *model));
                              }));
}

}  // namespace portico::mindspore
