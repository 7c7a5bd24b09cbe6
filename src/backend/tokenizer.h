#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace portico {

using TokenIds = std::vector<std::int32_t>;

/// Callable from any thread.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  /// The ids of each text, which must be UTF-8. It neither adds special tokens nor truncates. Its memory grows with
  /// the number of texts times the longest.
  virtual auto encode(std::span<const std::string_view> texts) const -> Result<std::vector<TokenIds>> = 0;
};

/// `concurrency` is how many calls of `encode` may run at once.
using LoadTokenizer =
    std::function<Result<std::unique_ptr<Tokenizer>>(const std::filesystem::path& file, unsigned concurrency)>;

}  // namespace portico
