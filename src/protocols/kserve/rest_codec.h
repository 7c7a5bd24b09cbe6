#pragma once

#include <string_view>

#include "protocols/kserve/inference.h"
#include "transport/http.h"

namespace portico::kserve {

/// Says how many bytes of a body are JSON. Binary tensors follow them.
inline constexpr std::string_view json_size_header = "inference-header-content-length";

auto is_quick_to_decode(const transport::HttpRequest& request) -> bool;

/// Fills in `inference`, whose model is set. The body's lease is adjusted to what the request now holds.
auto decode_rest(transport::HttpRequest& request, const Regions& regions, Inference& inference) -> Result<void>;

auto encode_rest(const ModelVersion& model, const ReplyForm& form, const Response& response) -> transport::HttpResponse;

}  // namespace portico::kserve
