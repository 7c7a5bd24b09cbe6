#pragma once

// Raw tensor contents bypass protobuf in both directions, which would copy them.

#include <cstddef>
#include <string>
#include <string_view>

#include <absl/container/inlined_vector.h>

#include "base/byte_queue.h"
#include "protocols/kserve/inference.h"
#include "protocols/kserve/services.h"
#include "transport/payload.h"

namespace portico::kserve {

/// A ModelInferRequest, cut into its raw contents and the rest.
struct SplitRequest {
  absl::InlinedVector<Bytes, 2> described;  ///< Runs of ordinary fields.
  absl::InlinedVector<Bytes, 4> raw;
  std::size_t described_size = 0;
};

auto split_request(Bytes message) -> Result<SplitRequest>;

struct RequestLabel {
  std::string model;
  std::string id;
};

/// As far as it can be told without parsing the request.
auto label_of(Bytes message) -> RequestLabel;

/// Fills in `inference`. Its id is set even if decoding fails later. The lease grows by what decoding allocates.
auto decode_grpc(transport::Payload& message, const SplitRequest& split, const Services& services, const Caller& caller,
                 Inference& inference) -> Result<void>;

/// A ModelInferResponse.
auto encode_grpc(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue;

// A ModelStreamInferResponse.
auto encode_streamed(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue;
auto encode_streamed(std::string_view id, const Error& error) -> ByteQueue;

}  // namespace portico::kserve
