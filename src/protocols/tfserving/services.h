#pragma once

// What this protocol's routes have in common.

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/byte_budget.h"
#include "protocols/tfserving/options.h"
#include "serving/api.h"
#include "serving/decoding.h"
#include "serving/single_response.h"
#include "transport/router.h"

namespace portico::tfserving {

struct Services : ServingApi {
  Options options;
  std::size_t max_request_size;
};

/// Every route holds one, and only lends it to its requests.
using SharedServices = std::shared_ptr<const Services>;

inline constexpr std::string_view default_signature_name = "serving_default";

/// A model, and perhaps one of its versions.
struct Target {
  std::string_view name;
  std::string version;  ///< A number or a label. Empty for none.
  bool is_label = false;
};

/// The paths that name a model. Their captures are its name and then any version.
struct ModelPath {
  std::string_view pattern;
  bool has_label = false;

  auto target_of(const transport::HttpRequest& request) const -> Target {
    return {request.captures.front(), request.captures.size() > 1 ? request.captures.back() : "", has_label};
  }
};

inline constexpr std::array model_paths{ModelPath{"/v1/models/{name}"},
                                        ModelPath{"/v1/models/{name}/versions/{version}"},
                                        ModelPath{"/v1/models/{name}/labels/{label}", true}};

auto find_model(const CatalogView& catalog, const Target& target) -> Result<ModelHandle>;

/// The answer to Classify, Regress and their like.
auto only_predict(std::string_view method) -> Failure;

/// A request on its way to a model.
struct Prediction {
  ModelHandle model;
  Request request;
  const Signature* signature = nullptr;

  /// `name` is as clients write it.
  auto choose_signature(std::string_view name) -> Result<void>;

  /// Holds `lease` until `on_answer(model, Result<Response>)` is called.
  template <class OnAnswer>
  void submit(Lease lease, OnAnswer on_answer) && {
    const ModelHandle pinned = model;
    pinned->submit(std::move(request),
                   single_reply(std::move(lease),
                                [own = std::move(model), on_answer = std::move(on_answer)](Result<Response> answer) {
                                  if (!answer) answer = Failure{about_model(own->spec.name, answer.error())};
                                  on_answer(*own, answer);
                                }));
  }
};

void add_rest_predict(transport::Router& router, const SharedServices& services);
void add_grpc_predict(transport::Router& router, const SharedServices& services);

// All the other calls.
void add_rest_calls(transport::Router& router, const SharedServices& services);
void add_grpc_calls(transport::Router& router, const SharedServices& services);

}  // namespace portico::tfserving
