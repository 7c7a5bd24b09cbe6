#pragma once

#include <cstddef>

#include "base/bytes.h"

namespace google::protobuf {
class Descriptor;
}

namespace portico {

/// About how much memory parsing `wire` as `type` takes, found without taking it. Two bytes on the wire can be an
/// object of a hundred. `wire` must be under 2 GiB; if it is malformed, only what precedes the fault counts.
auto parsed_size(Bytes wire, const google::protobuf::Descriptor& type) -> std::size_t;

}  // namespace portico
