#pragma once

#include <cstddef>

#include "protocols/kserve/inference.h"
#include "transport/payload.h"

namespace portico::kserve {

/// Reads a body whose first `json_size` bytes are JSON. The binary tensors after them stay where they are.
auto decode_json(transport::Payload& payload, std::size_t json_size, const Regions& regions, Inference& inference)
    -> Result<void>;

}  // namespace portico::kserve
