#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "backend/servable.h"
#include "portico/portico.h"

struct portico_tensor : portico::NamedTensor {
  explicit portico_tensor(NamedTensor&& output);

  std::vector<std::string_view> strings;  ///< Its elements, if they vary in size.
};

/// It may outlive its server, since its outputs own plain memory: they hold no model, and it drops their leases.
struct portico_response {
  portico_response(std::int64_t answering_version, portico::Response&& response);

  std::int64_t version;
  absl::InlinedVector<portico_tensor, 2> outputs;
};
