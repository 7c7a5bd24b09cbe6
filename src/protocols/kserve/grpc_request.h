#pragma once

// A ModelInferRequest on the wire. Its raw contents bypass protobuf, which would copy them.

#include <cstddef>
#include <string>
#include <string_view>

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "base/byte_budget.h"
#include "base/bytes.h"

namespace inference {
class ModelInferRequest;
}

namespace portico::kserve {

/// A request, cut into what is new in each one and the description, which a client mostly repeats.
struct SplitRequest {
  std::string_view id;
  absl::InlinedVector<Bytes, 4> raw;
  absl::InlinedVector<Bytes, 2> description;  ///< Runs of all other fields.
  std::size_t description_size = 0;
};

auto split_request(Bytes message) -> Result<SplitRequest>;

using UseDescription = absl::FunctionRef<Result<void>(const inference::ModelInferRequest&)>;

/// Calls `use` with the parsed description, unless the request is malformed. A large one is charged to `budget`
/// meanwhile. `use` must not call this in turn.
auto with_description(const SplitRequest& split, ByteBudget& budget, UseDescription use) -> Result<void>;

struct RequestLabel {
  std::string model;
  std::string id;
};

/// As far as it can be told without parsing the request.
auto label_of(Bytes message) -> RequestLabel;

}  // namespace portico::kserve
