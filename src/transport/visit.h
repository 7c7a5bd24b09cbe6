#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/caller.h"
#include "transport/http.h"
#include "transport/keyring.h"
#include "transport/observer.h"
#include "transport/session.h"

namespace portico::transport {

/// One HTTP request or gRPC call, from its head to its reply. It is the one check that stands ahead of every route,
/// and it reports how the request ended. Once it has ended, it can begin again.
class Visit {
 public:
  Visit(const Services& services, const Link& link, Carrier carrier)
      : services_{services}, link_{link}, carrier_{carrier} {}

  /// If it has not ended, the client has left.
  ~Visit();

  /// Fails for a web page that may not use the server.
  auto begin(const RequestHead& head) -> Result<void>;

  auto is_from_allowed_origin() const -> bool { return !state_.allowed_origin.empty(); }

  /// Fails unless the request has a key. Even to learn that there is no such route takes one.
  auto identify(const Headers& headers) -> Result<void>;

  /// Fails unless the request's key, if it needs one, meets the need. `route` must outlive the visit.
  auto admit(const Headers& headers, std::string_view route, Need need) -> Result<void>;

  /// Fails once a caller that needed no key has sent more than such a call can use.
  auto count_received(std::size_t bytes) -> Result<void>;

  /// Fails if the key has since been withdrawn or changed, which a stream must not outlast.
  auto check_key_again() const -> Result<void>;

  auto caller() const -> Caller { return Caller{*state_.grant, state_.trail}; }

  /// To send back. Empty if the request has none.
  auto request_id() const -> std::string_view;

  void count_sent(std::size_t bytes) { state_.bytes_sent += bytes; }

  /// Adds the headers that any response may need.
  void end(HttpResponse& response);
  void end(const Result<void>& grpc_status);

 private:
  struct State {
    bool has_begun = false;
    const Grant* grant = &Grant::none;
    std::optional<KeyDigest> key;
    std::string_view route;
    std::string_view allowed_origin;
    std::size_t bytes_received = 0;
    std::size_t bytes_sent = 0;
    std::shared_ptr<Trail> trail;
    std::unique_ptr<AccessRecord> record;  // Only for the access log.
    TimePoint start;
  };

  void open_record(const RequestHead& head);
  /// For a request that is refused before its head can be read.
  void open_record_if_unread();
  void report(int status, std::optional<Errc> cause);

  const Services& services_;
  const Link& link_;
  Carrier carrier_;
  State state_;
};

}  // namespace portico::transport
