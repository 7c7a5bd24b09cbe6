#pragma once

#include <array>
#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/grant.h"
#include "base/read_mostly_mutex.h"

namespace portico::transport {

struct ApiKey {
  std::string secret;
  Grant grant;
};

/// A key's SHA-256. Keys are compared only by these, so no timing tells how much of a guess was right.
struct KeyDigest {
  std::array<unsigned char, 32> bytes{};

  static auto of(std::string_view secret) -> KeyDigest;

  /// In constant time.
  auto operator==(const KeyDigest& other) const -> bool;
};

/// The keys that are valid now. Callable from any thread.
class Keyring {
 public:
  void replace(std::span<const ApiKey> keys);

  /// Null if there is no such key. A grant lasts as long as the keyring, and equal grants have one address.
  auto find(const KeyDigest& key) const -> const Grant*;

 private:
  struct Hash {
    auto operator()(const KeyDigest& key) const -> std::size_t;
  };

  mutable ReadMostlyMutex mutex_;
  std::unordered_map<KeyDigest, const Grant*, Hash> keys_;
  std::set<Grant> grants_;  // None is ever removed, so requests need not count their references.
};

}  // namespace portico::transport
