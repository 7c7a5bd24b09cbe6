#include "cli/example_call.h"

#include <algorithm>
#include <format>
#include <future>
#include <ranges>
#include <string_view>
#include <utility>

#include <absl/strings/str_replace.h>
#include <boost/json/serialize.hpp>

#include "client/url.h"
#include "protocols/openapi/example_bodies.h"
#include "serving/example.h"
#include "serving/text_tasks.h"

namespace portico::cli {
namespace {

constexpr std::size_t most_elements_spelled_out = 64;

auto shell_quote(std::string_view text) -> std::string {
  return std::format("'{}'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}));
}

/// A shell would read an IPv6 address or a query as a pattern.
auto as_word(const std::string& url) -> std::string {
  return url.find_first_of("[?") == std::string::npos ? url : shell_quote(url);
}

/// A certificate seldom names the loopback address, where nobody can come between.
auto skips_verification(const WayIn& way) -> bool {
  return way.url.starts_with("https://127.") || way.url.starts_with("https://[::1]");
}

/// curl and grpcurl spell these alike.
auto credential_flags(const WayIn& way) -> std::string {
  std::string flags;
  if (skips_verification(way)) flags += " --insecure";
  if (way.needs_certificate) flags += R"( --cert "$PORTICO_TLS_CLIENT_CERT" --key "$PORTICO_TLS_CLIENT_KEY")";
  if (way.needs_key) flags += R"( -H "Authorization: Bearer $PORTICO_API_KEY")";
  return flags;
}

auto grpcurl(const WayIn& way) -> std::string {
  const std::string& socket = way.address.socket_path;
  const std::string target =
      socket.empty() ? as_word(way.url.substr(way.url.find("://") + 3)) : shell_quote("unix:" + socket);
  return std::format("grpcurl{}{} {} list", way.address.tls ? "" : " -plaintext", credential_flags(way), target);
}

auto curl(const WayIn& way, std::string_view path) -> std::string {
  const std::string& socket = way.address.socket_path;
  return std::format("curl {}{}{}", as_word(std::format("{}{}", way.url, path)), credential_flags(way),
                     socket.empty() ? "" : " --unix-socket " + shell_quote(socket));
}

auto post(const WayIn& way, std::string_view path, const boost::json::object& body) -> std::string {
  return std::format("{} -d {}", curl(way, path), shell_quote(serialize(body)));
}

auto post_example(const WayIn& way, std::string_view path, const Example& example) -> std::string {
  std::size_t zeros = 0;
  for (const ExampleInput& input : example.inputs) zeros += element_count(input.shape) * width_of(input.type);
  if (zeros == 0 || example.element_count() <= most_elements_spelled_out) {
    return post(way, path, openapi::infer_body(example));
  }
  const std::string json = serialize(openapi::infer_body(example, openapi::Zeros::binary));
  return std::format(
      "{{ printf %s {}; head -c {} /dev/zero; }} | {} -H 'Inference-Header-Content-Length: {}' --data-binary @-",
      shell_quote(json), zeros, curl(way, path), json.size());
}

auto wait_for_example(const ModelHandle& model) -> Result<Example> {
  std::promise<Result<Example>> promise;
  auto found = promise.get_future();
  find_example(model, [promise = std::move(promise)](Result<Example> example) mutable {
    promise.set_value(std::move(example));
  });
  return found.get();
}

auto classifies_text(const ModelVersion& model) -> bool {
  const auto is_labelled = [](const TensorSpec& output) { return !output.labels.empty(); };
  return model.spec.text && std::ranges::count_if(model.default_signature().outputs, is_labelled) == 1;
}

auto call_of(const ModelHandle& model, const WayIn& way) -> std::string {
  const std::string& name = model->spec.name;
  const std::string path = "/v2/models/" + client::url_encode(name);
  const auto example = wait_for_example(model);
  if (!example || !example->is_tried) return curl(way, path);
  if (embeds(*model)) return post(way, "/v1/embeddings", openapi::embeddings_body(name));
  if (reranks(*model)) return post(way, "/v1/rerank", openapi::rerank_body(name));
  return post_example(way, path + (classifies_text(*model) ? "/infer?top=3" : "/infer"), *example);
}

}  // namespace

auto example_call(const ModelStatuses& models, const WayIn& way) -> std::string {
  if (way.address.protocols == transport::Protocols::grpc) return grpcurl(way);
  for (const ModelStatus& status : std::views::values(models)) {
    if (!status.default_version) continue;
    const ModelHandle& model = status.versions.at(*status.default_version).model;
    // A servable's functions do not say what they take.
    if (model->spec.file.format != Format::servable_config) return call_of(model, way);
  }
  return curl(way, "/v2/repository/index") + " -X POST";
}

}  // namespace portico::cli
