#pragma once

// OpenAI's embeddings and list of models, and Cohere's rerank, also under the /v3 that OVMS gives them.

#include "serving/api.h"
#include "transport/router.h"

namespace portico::openai {

void add_routes(transport::Router& router, const ServingApi& api);

}  // namespace portico::openai
