#pragma once

#include "base/byte_budget.h"
#include "base/bytes.h"

namespace portico::transport {

/// A request's whole body or one gRPC message, decompressed, and readable for `Buffer::padding` past its end.
/// Keep the lease for as long as the bytes, or what is made from them, are held.
struct Payload {
  SharedBytes bytes;
  Lease lease;
};

}  // namespace portico::transport
