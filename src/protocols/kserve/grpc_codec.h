#pragma once

#include <string_view>

#include "base/byte_queue.h"
#include "protocols/kserve/grpc_request.h"
#include "protocols/kserve/inference.h"
#include "protocols/kserve/services.h"
#include "transport/payload.h"

namespace portico::kserve {

/// Fills in `inference`. Its id is set even if decoding fails later. The lease grows by what decoding allocates.
auto decode_grpc(transport::Payload& message, const SplitRequest& split, const Services& services, const Caller& caller,
                 Inference& inference) -> Result<void>;

/// A ModelInferResponse.
auto encode_grpc(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue;

// A ModelStreamInferResponse.
auto encode_streamed(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue;
auto encode_streamed(std::string_view id, const Error& error) -> ByteQueue;

}  // namespace portico::kserve
