#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "backend/engine.h"
#include "media/text_settings.h"
#include "serving/runner.h"

namespace portico {

/// A model of padded token tensors, seen as one whose only input holds a `TokenRow` for each text. A run pads its
/// batch, and gives only the outputs that have one row of a fixed size for each text.
struct TokenNetwork {
  std::unique_ptr<Network> network;
  std::optional<std::int64_t> fixed_width;  ///< If every batch is padded to the same number of tokens.
  Result<void> ignores_padding;  ///< Otherwise it says why texts of different lengths must not share a batch.
};

/// Runs the model a few times to learn its outputs. `shown` is its signature with the labels that its settings give.
auto make_token_network(std::shared_ptr<Runner> model, const Signature& shown, const TextSettings& settings)
    -> Result<TokenNetwork>;

}  // namespace portico
