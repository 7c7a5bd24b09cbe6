#pragma once

#include <filesystem>
#include <memory>

#include "backend/tokenizer.h"

namespace portico {

/// Loads what OpenVINO Tokenizers has converted: a model from strings to `input_ids` and `attention_mask`.
auto load_openvino_tokenizer(const std::filesystem::path& file, unsigned concurrency)
    -> Result<std::unique_ptr<Tokenizer>>;

}  // namespace portico
