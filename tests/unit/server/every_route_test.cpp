// Walks the table of a real server, so a route that is added is checked with no change here.

#include <filesystem>
#include <fstream>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "server/loopback_client.h"
#include "server/server.h"
#include "support/results.h"

namespace portico {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using ::testing::AnyOf;
using testing::Fields;
using ::testing::Not;
using transport::GrpcMethod;
using transport::HttpRoute;

constexpr int grpc_permission_denied = 7;
constexpr int grpc_unimplemented = 12;
constexpr int grpc_unauthenticated = 16;

constexpr std::string_view keys = R"(
  everything
  infers inference
  administers admin
  elsewhere inference admin model:another
)";

auto with_key(const std::string& key) -> Fields { return {{"authorization", "Bearer " + key}}; }

auto administers(Need need) -> bool {
  return need == Need::administration || need == Need::administration_of_all_models;
}

auto concerns_all_models(Need need) -> bool {
  return need == Need::inference_on_all_models || need == Need::administration_of_all_models;
}

auto key_without(Need need) -> Fields { return with_key(administers(need) ? "infers" : "administers"); }
auto key_with_only(Need need) -> Fields { return with_key(administers(need) ? "administers" : "infers"); }

auto name_of(const HttpRoute& route) -> std::string { return route.method + " " + route.pattern; }

/// Whatever it names is "hidden".
auto path_to(const HttpRoute& route) -> std::string {
  std::vector<std::string> segments = absl::StrSplit(route.pattern, '/');
  for (std::string& segment : segments) {
    if (segment.starts_with('{')) segment = "hidden";
  }
  const bool names_method =
      route.pattern.starts_with("/model/") || (route.method == "POST" && route.pattern.starts_with("/v1/models/"));
  return absl::StrJoin(segments, "/") + (names_method ? ":predict" : "");
}

/// False if the message has no place for a model's name.
auto name_hidden_model(Message& message) -> bool {
  const auto& type = *message.GetDescriptor();
  if (const FieldDescriptor* wanted = type.FindFieldByName("metadata_field")) {
    message.GetReflection()->AddString(&message, wanted, "signature_def");
  }
  for (const char* name : {"model_name", "name", "model_spec", "servable_spec"}) {
    const FieldDescriptor* field = type.FindFieldByName(name);
    if (!field) continue;
    if (field->message_type()) return name_hidden_model(*message.GetReflection()->MutableMessage(&message, field));
    message.GetReflection()->SetString(&message, field, "hidden");
    return true;
  }
  return false;
}

auto message_naming_hidden_model(const GrpcMethod& method) -> std::optional<std::string> {
  const std::string name = absl::StrReplaceAll(method.path.substr(1), {{"/", "."}});
  const auto* described = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(name);
  if (!described) return std::nullopt;
  const std::unique_ptr<Message> message{
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(described->input_type())->New()};
  return name_hidden_model(*message) ? std::optional{message->SerializeAsString()} : std::nullopt;
}

class EveryRoute : public ::testing::Test {
 protected:
  EveryRoute() {
    std::ofstream{key_file} << keys;
    port = testing::must(server.listen({.host = "127.0.0.1"})).port;
    testing::must(server.load_models());
  }
  ~EveryRoute() override { std::filesystem::remove(key_file); }

  auto closed_routes() const {
    return server.router().routes() |
           std::views::filter([](const HttpRoute& route) { return route.need != Need::nothing; });
  }

  auto closed_methods() const {
    return std::views::values(server.router().grpc_methods()) |
           std::views::filter([](const GrpcMethod& method) { return method.need != Need::nothing; });
  }

  /// Which both versions of HTTP must agree on.
  auto status_of(const HttpRoute& route, Fields fields) const -> int {
    if (!route.only_if_accepts.empty()) fields["accept"] = route.only_if_accepts;
    const int status = testing::http1_status(port, route.method, path_to(route), fields);
    EXPECT_EQ((testing::Http2Call{port, route.method, path_to(route), fields, ""}.await(":status")), status);
    return status;
  }

  auto status_of(const GrpcMethod& method, Fields metadata, const std::string& message = "") const -> int {
    metadata["triton_grpc_error"] = "true";  // Or a stream tells its errors in messages.
    return testing::grpc_status(port, method.path, std::move(metadata), message);
  }

  std::filesystem::path key_file = std::filesystem::temp_directory_path() / std::format("portico-keys-{}", getpid());
  // With every permission, so that only a key can be the reason for a refusal.
  Server server{{.permissions = {{}, {}, {}}, .api_keys_file = key_file, .threads = 1}};
  std::uint16_t port;
};

TEST_F(EveryRoute, TheTableHoldsEveryProtocol) {
  const std::vector routes{
      std::from_range, closed_routes() | std::views::transform([](const HttpRoute& route) { return name_of(route); })};
  EXPECT_THAT(routes, ::testing::IsSupersetOf({"POST /v2/models/{name}/infer", "GET /v1/config", "POST /",
                                               "POST /v1/embeddings", "POST /v1/rerank", "GET /v1/models",
                                               "GET /openapi.json", "GET /status", "GET /metrics"}));
}

TEST_F(EveryRoute, OnlyLivenessReadinessAndTheConsolesFilesAreOpen) {
  std::set<std::string> open;
  for (const HttpRoute& route : server.router().routes()) {
    if (status_of(route, {}) != 401) open.insert(name_of(route));
  }
  for (const auto& [path, method] : server.router().grpc_methods()) {
    // The message is malformed, so that a watch ends too.
    if (status_of(method, {}, "\xff") != grpc_unauthenticated) open.insert(path);
  }
  EXPECT_THAT(open, ::testing::UnorderedElementsAre(
                        "GET /", "GET /console/{file}", "GET /v2/health/live", "GET /v2/health/ready",
                        "/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch",
                        "/inference.GRPCInferenceService/ServerLive", "/inference.GRPCInferenceService/ServerReady"));
}

TEST_F(EveryRoute, WhatChangesTheServerNeedsTheAdminScope) {
  const auto changes_server = ::testing::ContainsRegex("[lL]oad|logging|LogSettings|trace|Trace");
  for (const HttpRoute& route : closed_routes()) {
    EXPECT_EQ(administers(route.need), ::testing::Value(route.pattern, changes_server)) << name_of(route);
  }
  for (const GrpcMethod& method : closed_methods()) {
    EXPECT_EQ(administers(method.need), ::testing::Value(method.path, changes_server)) << method.path;
  }
}

TEST_F(EveryRoute, AClosedRouteRefusesAnUnknownKeyAndTheWrongScope) {
  for (const HttpRoute& route : closed_routes()) {
    SCOPED_TRACE(name_of(route));
    EXPECT_EQ(status_of(route, {}), 401);
    EXPECT_EQ(status_of(route, with_key("everythin")), 401);
    EXPECT_EQ(status_of(route, key_without(route.need)), 403);
    EXPECT_THAT(status_of(route, key_with_only(route.need)), Not(AnyOf(401, 403)));
    EXPECT_THAT(status_of(route, with_key("everything")), Not(AnyOf(401, 403)));
  }
}

TEST_F(EveryRoute, AClosedMethodRefusesAnUnknownKeyAndTheWrongScope) {
  const auto is_admitted = Not(AnyOf(grpc_unauthenticated, grpc_permission_denied));
  for (const GrpcMethod& method : closed_methods()) {
    SCOPED_TRACE(method.path);
    EXPECT_EQ(status_of(method, {}), grpc_unauthenticated);
    EXPECT_EQ(status_of(method, with_key("everythin")), grpc_unauthenticated);
    EXPECT_EQ(status_of(method, key_without(method.need)), grpc_permission_denied);
    EXPECT_THAT(status_of(method, key_with_only(method.need)), is_admitted);
    EXPECT_THAT(status_of(method, with_key("everything")), is_admitted);
  }
}

TEST_F(EveryRoute, ARouteThatNamesAModelRefusesAKeyForAnother) {
  int checked = 0;
  for (const HttpRoute& route : closed_routes()) {
    if (!route.pattern.contains("name") && !concerns_all_models(route.need)) continue;
    // These are refused for what they are, whichever model they name.
    if (route.pattern.contains("{repository_name}") || name_of(route).starts_with("GET /model/")) continue;
    EXPECT_EQ(status_of(route, with_key("elsewhere")), 403) << name_of(route);
    ++checked;
  }
  EXPECT_GT(checked, 30);
}

TEST_F(EveryRoute, AMethodThatNamesAModelRefusesAKeyForAnother) {
  int checked = 0;
  for (const GrpcMethod& method : closed_methods()) {
    const auto message = message_naming_hidden_model(method);
    if (!message && !concerns_all_models(method.need)) continue;
    if (status_of(method, with_key("everything")) == grpc_unimplemented) continue;
    EXPECT_EQ(status_of(method, with_key("elsewhere"), message.value_or("")), grpc_permission_denied) << method.path;
    ++checked;
  }
  EXPECT_GT(checked, 15);
}

TEST_F(EveryRoute, ARefusalComesBeforeTheBodyIsAskedFor) {
  for (const HttpRoute& route : closed_routes()) {
    const Fields promise{{"content-length", "1000000"}, {"expect", "100-continue"}};
    EXPECT_EQ(testing::http1_status(port, route.method, path_to(route), promise), 401) << name_of(route);
  }
}

TEST_F(EveryRoute, ItTakesAKeyToLearnWhatThereIsNot) {
  EXPECT_EQ(testing::http1_status(port, "GET", "/nothing", {}), 401);
  EXPECT_EQ(testing::http1_status(port, "GET", "/nothing", with_key("infers")), 404);
  EXPECT_EQ(testing::http1_status(port, "DELETE", "/v2/health/live", {}), 401);
  EXPECT_EQ(testing::grpc_status(port, "/no.Such/Method", {}), grpc_unauthenticated);
  EXPECT_EQ(testing::grpc_status(port, "/no.Such/Method", with_key("infers")), grpc_unimplemented);
}

}  // namespace
}  // namespace portico
