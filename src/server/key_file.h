#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/result.h"
#include "transport/keyring.h"

namespace portico {

/// A key a line, with its scopes after it. No error repeats any of the text, since any word might be a key.
auto parse_keys(std::string_view text) -> Result<std::vector<transport::ApiKey>>;

/// Keeps a keyring in step with its file. If the file turns unreadable or malformed, the keys stay as they were.
class KeyFile {
 public:
  /// Fails unless the file holds a key.
  static auto open(const std::filesystem::path& path) -> Result<std::unique_ptr<KeyFile>>;

  auto keys() const -> const transport::Keyring& { return keys_; }

 private:
  explicit KeyFile(std::filesystem::path path) : path_{std::move(path)} {}

  auto read() const -> Result<std::string>;

  /// Gives the number of keys.
  auto adopt(const Result<std::string>& text) -> Result<std::size_t>;
  void reload(const Result<std::string>& text);
  void follow(const std::stop_token& stop, Result<std::string> adopted);

  std::filesystem::path path_;
  bool ends_its_lines_ = false;  // At start. Some tools never write the last line break.
  transport::Keyring keys_;
  std::jthread follower_;
};

}  // namespace portico
