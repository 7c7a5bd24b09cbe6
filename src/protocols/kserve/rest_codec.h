#pragma once

#include <cstddef>
#include <string_view>

#include "protocols/kserve/inference.h"
#include "transport/http.h"

namespace portico::kserve {

/// Says how many bytes of a body are JSON. Binary tensors follow them.
inline constexpr std::string_view json_size_header = "inference-header-content-length";

auto json_size_of(const transport::HttpRequest& request) -> Result<std::size_t>;

/// Fills in `inference`, whose model is set. Binary tensors stay where they are in the body. The body's lease is
/// adjusted to what the request now holds.
auto decode_rest(transport::HttpRequest& request, std::size_t json_size, Inference& inference) -> Result<void>;

auto encode_rest(const ModelVersion& model, const ReplyForm& form, const Response& response) -> transport::HttpResponse;

}  // namespace portico::kserve
