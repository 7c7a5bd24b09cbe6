#include "transport/visit.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "transport/cors.h"
#include "transport/grpc_framing.h"
#include "transport/request_ids.h"

namespace portico::transport {
namespace {

auto bearer_token(const Headers& headers) -> Result<std::string_view> {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view given = headers.find("authorization").value_or("");
  if (absl::StartsWithIgnoreCase(given, scheme)) return absl::StripAsciiWhitespace(given.substr(scheme.size()));
  return fail(Errc::unauthenticated,
              "this server needs an API key; send 'authorization: Bearer KEY' as a header or as gRPC metadata");
}

auto unknown_key() -> Failure { return fail(Errc::unauthenticated, "the API key is not one of this server's"); }

auto grpc_code_of(Errc cause) -> int { return *parse_number<int>(grpc_status_of(cause)); }

}  // namespace

Visit::~Visit() {
  if (!state_.has_begun) return;
  report(carrier_ == Carrier::grpc ? grpc_code_of(Errc::cancelled) : status_of(Errc::cancelled), Errc::cancelled);
}

auto Visit::begin(const RequestHead& head) -> Result<void> {
  state_.has_begun = true;
  if (const std::string_view id = request_id_of(head.headers); !id.empty() || services_.access_log) {
    state_.trail = std::make_shared<Trail>(id);
  }
  if (services_.access_log) open_record(head);

  PORTICO_ASSIGN(state_.allowed_origin, check_origin(head.headers, services_.cors));
  // Such a page gains nothing from a server that wants a key.
  return services_.keys ? Result<void>{} : check_not_rebound(head.headers, services_.cors, services_.port);
}

auto Visit::identify(const Headers& headers) -> Result<void> {
  if (!services_.keys) {
    state_.grant = &Grant::full;
    return {};
  }
  PORTICO_ASSIGN(state_.key, bearer_token(headers).transform(KeyDigest::of));
  const Grant* grant = services_.keys->find(*state_.key);
  if (!grant) return unknown_key();
  state_.grant = grant;
  return {};
}

auto Visit::admit(const Headers& headers, std::string_view route, Need need) -> Result<void> {
  state_.route = route;
  if (services_.is_surplus && need != Need::nothing) {
    return fail(Errc::unavailable, "{} connections are open already; try again, or raise --max-connections",
                services_.limits.max_connections);
  }
  if (need == Need::nothing && services_.keys) return {};
  PORTICO_TRY(identify(headers));
  return state_.grant->check(need);
}

auto Visit::count_received(std::size_t bytes) -> Result<void> {
  constexpr std::size_t most_without_key = 1UZ << 10;
  if (state_.grant != &Grant::none) return {};
  if (bytes > most_without_key - state_.bytes_received) {
    return fail(Errc::too_large, "a call that needs no API key may send at most {}", describe_size(most_without_key));
  }
  state_.bytes_received += bytes;
  return {};
}

auto Visit::check_key_again() const -> Result<void> {
  if (!state_.key) return {};
  const Grant* grant = services_.keys->find(*state_.key);
  if (!grant) return unknown_key();
  if (grant != state_.grant) return fail(Errc::unavailable, "the API key's scopes have changed; call again");
  return {};
}

auto Visit::request_id() const -> std::string_view {
  if (state_.record) return state_.record->request_id;
  return state_.trail ? state_.trail->request_id() : std::string_view{};
}

void Visit::end(HttpResponse& response) {
  open_record_if_unread();
  if (const std::string_view id = request_id(); !id.empty()) {
    response.headers.push_back({request_id_header, std::string{id}});
  }
  if (is_from_allowed_origin()) share_with(state_.allowed_origin, services_.cors, response);
  if (!services_.cors.origins.empty()) response.headers.push_back({"Vary", "Origin"});
  count_sent(response.body.size());
  report(response.status, cause_of(response.status));
}

void Visit::end(const Result<void>& grpc_status) {
  open_record_if_unread();
  grpc_status ? report(0, std::nullopt) : report(grpc_code_of(grpc_status.error().code), grpc_status.error().code);
}

void Visit::open_record(const RequestHead& head) {
  constexpr std::size_t longest = 512;
  const std::string_view id = request_id();
  const TraceParent trace = parse_trace_parent(head.headers.find("traceparent").value_or(""));
  state_.start = Clock::now();
  state_.record = std::make_unique<AccessRecord>(AccessRecord{
      .peer = link_.peer(),
      .method = head.method.substr(0, longest),
      .path = std::string{head.path().substr(0, longest)},
      .request_id = id.empty() ? make_request_id() : std::string{id},
      .trace_id = std::string{trace.trace_id},
      .parent_span_id = std::string{trace.span_id},
  });
}

void Visit::open_record_if_unread() {
  if (services_.access_log && !state_.record) open_record({});
}

void Visit::report(int status, std::optional<Errc> cause) {
  const Outcome outcome{carrier_, state_.route, status, cause};
  for (Observer* observer : services_.observers) observer->on_outcome(outcome);

  if (state_.record) {
    AccessRecord& record = *state_.record;
    record.outcome = outcome;
    record.duration = Clock::now() - state_.start;
    record.bytes_sent = record.method == "HEAD" ? 0 : state_.bytes_sent;
    record.key_name = state_.grant->name;
    Trail::Notes notes = state_.trail ? state_.trail->notes() : Trail::Notes{};
    record.model = std::move(notes.model);
    record.inference_id = std::move(notes.inference_id);
    services_.access_log(record);
  }
  state_ = {};
}

}  // namespace portico::transport
