#include "protocols/openapi/openapi.h"

#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "protocols/openapi/document.h"
#include "protocols/openapi/example_store.h"

namespace portico::openapi {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;

struct Services : ServingApi {
  Options options;
  ExampleStore examples;
};

/// One request for the document. It gets the models' examples in turn, so that trying them makes no burst of work.
struct Draft {
  HttpResponder responder;
  std::vector<DescribedModel> models;
  std::size_t next = 0;
};

auto default_versions(const ModelStatuses& statuses) -> std::vector<DescribedModel> {
  std::vector<DescribedModel> models;
  for (const ModelStatus& status : std::views::values(statuses)) {
    if (status.default_version) models.push_back({status.versions.at(*status.default_version).model});
  }
  return models;
}

void carry_on(Services& services, Draft draft) {
  services.workers.post([&services, draft = std::move(draft)] mutable {
    if (draft.responder.cancellation().stop_requested()) return;
    if (draft.next == draft.models.size()) {
      draft.responder.respond({.body = ByteQueue{write_document(draft.models, services.options)}});
      return;
    }
    const ModelHandle model = draft.models[draft.next].version;
    services.examples.get(model, [&services, draft = std::move(draft)](std::optional<Example> example) mutable {
      draft.models[draft.next++].example = std::move(example);
      carry_on(services, std::move(draft));
    });
  });
}

}  // namespace

void add_routes(transport::Router& router, const ServingApi& api, Options options) {
  const auto describe = [services = std::make_shared<Services>(api, options)](const HttpRequest&,
                                                                              const HttpResponder& responder) {
    carry_on(*services, {responder, default_versions(services->catalog_for(responder.caller()).statuses())});
  };
  router.add(Need::inference, {"GET", "/openapi.json", describe});
}

}  // namespace portico::openapi
