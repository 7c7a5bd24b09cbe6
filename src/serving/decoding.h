#pragma once

// A request before it is submitted: where it is decoded, and how it is refused.

#include <cstddef>
#include <new>
#include <stop_token>
#include <string_view>
#include <utility>

#include "serving/api.h"
#include "serving/catalog.h"

namespace portico {

/// Parsing more than this would hold up an I/O thread's other connections.
inline constexpr std::size_t largest_decoded_on_loop = 32UZ << 10;

/// The error for a request that will not be submitted. It is counted among the model's failures.
inline auto refusal(const ModelVersion& model, const Error& error, Arrival arrival = {}) -> Error {
  model.count_refusal(error.code, arrival);
  return about_model(model.spec.name, error);
}

/// The refusal, counted, if the model's queue is full. That there is no such model is left for the request to find.
auto check_room(const CatalogView& catalog, std::string_view model, std::string_view version, Arrival arrival)
    -> Result<void>;

/// What is known of a request before it is decoded.
struct Undecoded {
  std::string_view model;  ///< As the request names it. Empty if that cannot be told yet.
  std::size_t size;
  Arrival arrival;
};

/// Has `task` wait for a worker, in its model's own line. Gives the refusal, counted, if that is full.
auto queue_for_decoding(const ServingApi& api, const Caller& caller, Undecoded request, std::stop_token cancellation,
                        Task task) -> Result<void>;

/// Calls `decode(client, nullptr)` on a worker, unless the client leaves first or is refused.
/// `Client` is what answers an HTTP request or a gRPC call. If `decode` refuses the request, it gives back its lease
/// first, as `single_reply` does.
template <class Client, class Decode>
void decode_on_worker(const ServingApi& api, Undecoded request, const Client& client, Decode decode) {
  const Result<void> queued = queue_for_decoding(
      api, client.caller(), request, client.cancellation(), [client, decode = std::move(decode)] mutable {
        try {
          Decode own = std::move(decode);  // So that it is gone before the refusal leaves.
          if (!client.cancellation().stop_requested()) own(client, nullptr);
        } catch (const std::bad_alloc&) {
          client.refuse(no_memory().error());
        }
      });
  if (!queued) client.refuse(queued.error());
}

/// The same, but a small request is decoded at once, by `decode(client, &loop)`.
template <class Client, class Decode>
void decode_promptly(const ServingApi& api, Undecoded request, Client client, Decode decode) {
  if (request.size > largest_decoded_on_loop) {
    decode_on_worker(api, request, client, std::move(decode));
  } else if (!client.cancellation().stop_requested()) {
    Executor& loop = client.loop();
    decode(std::move(client), &loop);
  }
}

}  // namespace portico
