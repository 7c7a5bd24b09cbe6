#pragma once

#include "base/byte_budget.h"
#include "base/bytes.h"

namespace portico::transport {

/// A request's whole body or one gRPC message, decompressed, and padded as a `Buffer` is.
/// Keep the lease for as long as the bytes, or what is made from them, are held.
struct Payload {
  SharedBytes bytes;
  Lease lease;
};

}  // namespace portico::transport
