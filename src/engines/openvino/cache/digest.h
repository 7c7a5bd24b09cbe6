#pragma once

#include <string>
#include <string_view>

#include <boost/hash2/xxh3.hpp>

namespace portico::vino {

/// A 128-bit hash of a series of texts, in which their boundaries count too. It guards against accidents, not forgery:
/// SHA-256 would take about as long over a model's weights as the cache saves.
class Digest {
 public:
  static constexpr std::size_t length = 32;

  auto add(std::string_view text) -> Digest&;

  /// `length` hexadecimal digits.
  auto finish() -> std::string;

 private:
  boost::hash2::xxh3_128 hash_;
};

}  // namespace portico::vino
