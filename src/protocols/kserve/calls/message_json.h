#pragma once

// Messages as JSON, in the form that Triton's REST clients parse. It is not protobuf's own, which writes 64-bit
// integers as strings and a parameter as an object that names its type.

#include <boost/json/object.hpp>

#include "base/result.h"

namespace google::protobuf {
class Message;
}

namespace portico::kserve {

/// Fields keep their names, and maps are sorted. Defaults are written, unless the field can tell that it is unset.
auto to_json(const google::protobuf::Message& message) -> boost::json::value;

/// Reads the kinds of field that requests have: flags, counts, strings, lists of strings, and maps of messages.
/// Unknown keys, nulls and fields of bytes are passed over.
auto from_json(const boost::json::object& object, google::protobuf::Message& message) -> Result<void>;

}  // namespace portico::kserve
