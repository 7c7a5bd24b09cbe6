#pragma once

#include "base/result.h"
#include "transport/http.h"

namespace portico::openai {

/// `{"error": {"message", "type", "param", "code"}}`, with the status that the error has on every route.
auto error_reply(const Error& error) -> transport::HttpResponse;

}  // namespace portico::openai
