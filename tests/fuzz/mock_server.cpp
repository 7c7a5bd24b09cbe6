#include "mock_server.h"

#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.h"
#include "lines.h"
#include "mock_models.h"
#include "support/manual_executor.h"

namespace portico::fuzzing {
namespace {

using namespace transport;

struct NoSources final : ModelControl {
  void load(std::string, Done done) override { done({}); }
  void unload(std::string, Done done) override { done({}); }
  void reload(Done done) override { done({}); }
  auto available() const -> std::vector<std::string> override { return {}; }
};

struct Client final : HttpReceiver, GrpcReceiver {
  void on_response(HttpResponse response) override {
    ++answers;
    PORTICO_CHECK(response.status != 500);
    PORTICO_CHECK(response.content_type != json_type || is_utf8(response.body.to_string()));
  }

  void on_reply(GrpcFrame frame) override { PORTICO_CHECK(frame.message.to_string().size() == frame.message.size()); }

  void on_finish(const Result<void>& status) override {
    ++answers;
    PORTICO_CHECK(status || status.error().code != Errc::internal);
  }

  int answers = 0;
};

auto padded(std::string_view body) -> SharedBytes { return Buffer::copy_of(as_bytes(body)).freeze(); }

/// Only JSON needs the padding, which would hide a short read past the end.
auto unpadded(std::string_view message) -> SharedBytes {
  const auto copy = std::make_shared<std::vector<std::byte>>(std::from_range, as_bytes(message));
  return {*copy, copy};
}

/// It has one model, since some protocols cannot choose among several.
class MockServer {
 public:
  MockServer(AddRoutes add_routes, const ModelHandle& model) {
    catalog_.publish("m", {.versions = {{1, {VersionState::serving, model}}}, .default_version = 1});
    catalog_.mark_ready();
    add_routes(router_, {catalog_, control_, permissions_, workers_});
  }

  void serve(RequestHead head, std::string_view body) {
    if (head.method == "GRPC") {
      call(head, body);
    } else {
      request(std::move(head), body);
    }
    PORTICO_CHECK(budget_.used() == 0);
  }

 private:
  auto payload_of(SharedBytes bytes) -> Payload {
    Payload payload{std::move(bytes), Lease{budget_}};
    payload.lease.force(payload.bytes.view.size());
    return payload;
  }

  void request(RequestHead head, std::string_view body) {
    auto match = router_.match(head.method, head.path());
    if (!match) return;
    Client client;
    match->route->handler({std::move(head), std::move(match->captures), payload_of(padded(body))},
                          {{loop_, client, {}}, Caller{Grant::full}, Encoding::identity});
    loop_.run_all();
    PORTICO_CHECK(client.answers == 1);
  }

  void call(const RequestHead& head, std::string_view message) {
    const GrpcMethod* method = router_.find_grpc(head.target);
    if (!method) return;
    Client client;
    const GrpcCall call{{loop_, client, {}}, Caller{Grant::full}, never, Encoding::identity};
    std::unique_ptr<GrpcReader> reader;
    if (const auto* unary = std::get_if<GrpcUnaryHandler>(&method->handler)) {
      (*unary)(payload_of(unpadded(message)), call);
    } else {
      reader = std::get<GrpcStreamHandler>(method->handler)(head.headers, call);
      reader->on_message(payload_of(unpadded(message)));
      reader->on_end();
    }
    loop_.run_all();
    PORTICO_CHECK(reader ? client.answers >= 1 : client.answers == 1);
  }

  ByteBudget budget_{4 * limits.max_request_size};
  Catalog catalog_;
  NoSources control_;
  Permissions permissions_{.load_models = {}, .reload = {}};  // Shared memory stays off: it is the machine's.
  testing::ManualExecutor loop_;
  Lane workers_{loop_, 1};
  Router router_;
};

}  // namespace

void serve(AddRoutes add_routes, Bytes input) {
  static auto servers = [&] {
    std::map<std::string_view, MockServer> all;
    for (const auto& [kind, model] : mock_models()) all.try_emplace(kind, add_routes, model);
    return all;
  }();

  std::string_view rest = as_text(input);
  std::string_view line = take_until(rest, '\n');
  const auto server = servers.find(take_until(line, ' '));
  if (server == servers.end()) return;
  RequestHead head{.method = std::string{take_until(line, ' ')}, .target = std::string{line}};

  std::string_view offset_header;
  while (!(line = take_until(rest, '\n')).empty()) {
    const std::string_view name = take_until(line, ':');
    if (line.empty()) {
      offset_header = name;
    } else {
      head.headers.add(name, line);
    }
  }
  std::string body;
  if (!offset_header.empty()) {
    body = take_until(rest, '\0');
    head.headers.add(offset_header, std::to_string(body.size()));
  }
  server->second.serve(std::move(head), body.append(rest));
}

}  // namespace portico::fuzzing
