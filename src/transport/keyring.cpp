#include "transport/keyring.h"

#include <cstring>
#include <mutex>
#include <shared_mutex>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/check.h"

namespace portico::transport {

auto KeyDigest::of(std::string_view secret) -> KeyDigest {
  // Looking the algorithm up takes longer than hashing a key.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  KeyDigest digest;
  PORTICO_CHECK(EVP_Digest(secret.data(), secret.size(), digest.bytes.data(), nullptr, sha256, nullptr) == 1);
  return digest;
}

auto KeyDigest::operator==(const KeyDigest& other) const -> bool {
  return CRYPTO_memcmp(bytes.data(), other.bytes.data(), bytes.size()) == 0;
}

auto Keyring::Hash::operator()(const KeyDigest& key) const -> std::size_t {
  std::size_t hash = 0;
  std::memcpy(&hash, key.bytes.data(), sizeof hash);
  return hash;
}

void Keyring::replace(std::span<const ApiKey> keys) {
  const std::scoped_lock lock{mutex_};
  keys_.clear();
  for (const ApiKey& key : keys) keys_.emplace(KeyDigest::of(key.secret), &*grants_.insert(key.grant).first);
}

auto Keyring::find(const KeyDigest& key) const -> const Grant* {
  const std::shared_lock lock{mutex_};
  const auto found = keys_.find(key);
  return found == keys_.end() ? nullptr : found->second;
}

}  // namespace portico::transport
