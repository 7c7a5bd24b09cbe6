#pragma once

// What clients call the parts of a model that takes text.

#include <string_view>

namespace portico::text_names {

// The default signature.
inline constexpr std::string_view text = "text";
inline constexpr std::string_view text_pair = "text_pair";
inline constexpr std::string_view embedding = "embedding";

// The signature for texts that the client has tokenised: how many ids each has, and all the ids in a row.
inline constexpr std::string_view token_ids_signature = "token_ids";
inline constexpr std::string_view lengths = "lengths";
inline constexpr std::string_view ids = "ids";

/// The signature with the model's own inputs and outputs.
inline constexpr std::string_view tensors_signature = "tensors";

inline constexpr std::string_view truncate = "truncate";        ///< A request's parameter.
inline constexpr std::string_view token_count = "token_count";  ///< A response's.

}  // namespace portico::text_names
