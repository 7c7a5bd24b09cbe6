#include "protocols/openai/openai.h"

#include "protocols/openai/models.h"
#include "protocols/openai/text_route.h"

namespace portico::openai {

void add_routes(transport::Router& router, const ServingApi& api) {
  add_model_routes(router, api);
  for (const char* path : {"/v1/embeddings", "/v3/embeddings"}) add_text_route(router, api, path, embeddings_route);
  // Cohere's clients put "/v1" or "/v2" after the address that they are given, which may end in "/v3".
  for (const char* path : {"/v1/rerank", "/v2/rerank", "/v3/rerank", "/v3/v1/rerank", "/v3/v2/rerank"}) {
    add_text_route(router, api, path, rerank_route);
  }
}

}  // namespace portico::openai
