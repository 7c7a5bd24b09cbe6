#pragma once

#include <cstddef>
#include <optional>

#include "backend/servable.h"
#include "base/byte_budget.h"
#include "media/text_settings.h"
#include "tensor/json_reader.h"

namespace portico::openai {

/// OpenAI's own limit. Each input, however short, costs a whole vector in the reply.
inline constexpr std::int64_t most_inputs = 2048;

/// The "input" of a request for embeddings: a text, a list of token ids, or a list of either.
struct EmbeddingInput {
  Tensor values;                  ///< The texts, or all the ids in a row.
  std::optional<Tensor> lengths;  ///< With ids, how many belong to each text.

  /// Charges the tensors to `lease`.
  static auto read(json::Value& value, Lease& lease) -> Result<EmbeddingInput>;

  /// Refuses ids that can be seen to come from another model's tokenizer.
  auto move_to(Request& request, const TextSettings& settings) && -> Result<void>;
};

}  // namespace portico::openai
