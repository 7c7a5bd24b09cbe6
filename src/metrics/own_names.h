#pragma once

// Portico's own families.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "metrics/registry.h"
#include "serving/catalog.h"

namespace portico::metrics {

/// What concerns no one model.
struct ServerFacts {
  bool is_ready = false;
  std::size_t open_connections = 0;
  std::size_t buffered_bytes = 0;
  std::size_t most_buffered_bytes = 0;
  std::map<int, std::uint64_t> http_errors;  ///< By status.
  std::map<int, std::uint64_t> grpc_errors;
};

auto own_bounds() -> std::span<const Duration>;

void write_models(std::string& text, std::span<const Series> all, const Buckets& buckets);
void write_states(std::string& text, const ModelStatuses& models);
void write_server(std::string& text, const ServerFacts& server);

}  // namespace portico::metrics
