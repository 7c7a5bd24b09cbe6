#include "protocols/openai/errors.h"

#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/text.h"

namespace portico::openai {

auto error_reply(const Error& error) -> transport::HttpResponse {
  transport::HttpResponse reply = transport::error_response(error);
  std::string text = R"({"error":{"message":)";
  append_json_string(text, as_utf8(error.message));
  absl::StrAppend(&text, R"(,"type":")", reply.status < 500 ? "invalid_request_error" : "server_error",
                  R"(","param":null,"code":)", error.code == Errc::not_found ? R"("model_not_found")" : "null", "}}");
  reply.body = ByteQueue{std::move(text)};
  return reply;
}

}  // namespace portico::openai
