#include "tuning/endpoint.h"

#include <stdexcept>

#include "base/resources.h"
#include "base/text.h"

namespace portico::tuning {

Endpoint::Endpoint(client::ModelUrl url, client::Options options) : url_{std::move(url)}, options_{std::move(options)} {
  raise_file_limit();  // A connection takes several descriptors.
}

auto Endpoint::metadata() const -> Result<client::ModelMetadata> { return client::Client{url_, options_}.metadata(); }

auto Endpoint::takes_binary_tensors() const -> bool {
  const auto reply = client::Connection{url_, options_}.get("/v2");
  return reply && reply->status == 200 && reply->body.bytes.contains(R"("binary_tensor_data")");
}

auto Endpoint::answer(const client::Body& request) -> Result<std::vector<NamedTensor>> {
  PORTICO_ASSIGN(const client::Body body, call(request));
  PORTICO_ASSIGN(client::Reply reply, client::decode_reply(body));
  if (reply.outputs.empty()) return fail(Errc::internal, "the server's reply has no outputs: {}", quote(body.json()));
  return std::move(reply.outputs);
}

auto Endpoint::sender(const client::Body& request) -> Send {
  return [this, &request] { return call(request).transform([](const client::Body&) {}); };
}

auto Endpoint::call(const client::Body& request) -> Result<client::Body> {
  PORTICO_ASSIGN(auto client, take_client());
  auto reply = client->infer(request);
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(client));
  return reply;
}

/// The last one back, since servers close connections that stay idle.
auto Endpoint::take_client() -> Result<std::unique_ptr<client::Client>> try {
  if (const std::scoped_lock lock{mutex_}; !idle_.empty()) {
    auto client = std::move(idle_.back());
    idle_.pop_back();
    return client;
  }
  return std::make_unique<client::Client>(url_, options_);
} catch (const std::runtime_error& error) {
  return fail(Errc::unavailable, "cannot open another connection: {}; lower --concurrency", error.what());
}

}  // namespace portico::tuning
