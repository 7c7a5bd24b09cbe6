#include "server/key_file.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <ranges>
#include <span>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "base/log.h"
#include "base/text.h"
#include "repository/text_file.h"
#include "transport/http.h"

namespace portico {
namespace {

using transport::ApiKey;
using Words = std::vector<std::string_view>;

constexpr std::size_t largest_file = 4UZ << 20;
constexpr std::chrono::milliseconds poll_interval{500};

auto words_before_comment(std::string_view line) -> Words {
  Words words = absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  words.erase(std::ranges::find_if(words, [](std::string_view word) { return word.starts_with('#'); }), words.end());
  return words;
}

/// False if the word is no scope.
auto add_scope(std::string_view word, Grant& grant) -> bool {
  if (word == "inference") {
    grant.inference = true;
  } else if (word == "admin") {
    grant.administration = true;
  } else if (absl::ConsumePrefix(&word, "model:") && !word.empty()) {
    grant.models.push_back(transport::percent_decode(word));
  } else if (absl::ConsumePrefix(&word, "name:") && !word.empty()) {
    grant.name = word;
  } else {
    return false;
  }
  return true;
}

auto parse_grant(std::span<const std::string_view> words) -> Result<Grant> {
  Grant grant;
  for (const auto [index, word] : std::views::enumerate(words)) {
    for (const std::string_view scope : absl::StrSplit(word, ',', absl::SkipEmpty())) {
      if (add_scope(scope, grant)) continue;
      return invalid("word {} is no scope; after the key, expected inference, admin, model:NAME or name:LABEL",
                     index + 2);
    }
  }
  std::ranges::sort(grant.models);
  grant.all_models = grant.models.empty();
  if (!grant.inference && !grant.administration) {
    grant.inference = true;
    grant.administration = grant.all_models;
  }
  return grant;
}

/// A line of one word is a key to everything, so what people did not mean as one must be caught.
auto check_secret(std::string_view secret) -> Result<void> {
  if (Grant unused; add_scope(absl::AsciiStrToLower(secret.substr(0, secret.find(','))), unused)) {
    return invalid("it starts with a scope; put the key first, and its scopes on the same line");
  }
  if (secret.starts_with('"') || secret.starts_with('\'')) return invalid("the key is in quotes; remove them");
  if (secret.find_first_of(",;") != std::string_view::npos) {
    return invalid("the key has a comma or semicolon; put a space before its scopes, and each key on its own line");
  }
  if (!std::ranges::all_of(secret, absl::ascii_isgraph)) {
    return invalid("the key has a character that no header can carry; use ASCII letters, digits and punctuation");
  }
  if (std::ranges::any_of(secret, absl::ascii_isalnum)) return {};
  return invalid("the key has no letter or digit; if the line is a comment, start it with #");
}

auto parse_key(std::span<const std::string_view> words) -> Result<ApiKey> {
  PORTICO_TRY(check_secret(words.front()));
  PORTICO_ASSIGN(Grant grant, parse_grant(words.subspan(1)));
  return ApiKey{std::string{words.front()}, std::move(grant)};
}

void warn_if_guessable(std::span<const ApiKey> keys, const std::filesystem::path& path) {
  constexpr std::size_t shortest_safe = 16;
  const auto count = std::ranges::count_if(keys, [](const ApiKey& key) { return key.secret.size() < shortest_safe; });
  if (count == 0) return;
  log::warning("{}: keys of under {} characters could be guessed, and it has {}; every line's first word is a key",
               quote(path.native()), shortest_safe, count);
}

}  // namespace

auto parse_keys(std::string_view text) -> Result<std::vector<ApiKey>> {
  std::vector<ApiKey> keys;
  std::map<std::string_view, std::size_t> lines_of_keys;
  for (std::size_t number = 0; const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const Words words = words_before_comment(line);
    if (words.empty()) continue;
    auto key = parse_key(words);
    if (const auto [first, is_new] = lines_of_keys.emplace(words.front(), number); !is_new) {
      key = invalid("the key is on line {} too; give all its scopes on one line", first->second);
    }
    if (!key) return Failure{key.error().within(std::format("line {}", number))};
    keys.push_back(*std::move(key));
  }
  return keys;
}

auto KeyFile::open(const std::filesystem::path& path) -> Result<std::unique_ptr<KeyFile>> {
  std::unique_ptr<KeyFile> file{new KeyFile{path}};
  Result<std::string> text = file->read();
  auto count = file->adopt(text);
  if (count == 0UZ) count = invalid("{} holds no key; put one on a line of its own", quote(path.native()));
  if (!count) return Failure{count.error().within("--api-keys-file")};
  file->ends_its_lines_ = text->ends_with('\n');
  file->follower_ = std::jthread{std::bind_front(&KeyFile::follow, file.get()), std::move(text)};
  return file;
}

auto KeyFile::read() const -> Result<std::string> { return read_text_file(path_, largest_file); }

auto KeyFile::adopt(const Result<std::string>& text) -> Result<std::size_t> {
  if (!text) return Failure{text.error()};
  // What a full disk or a writer's death leaves of a line may be a key without its limits.
  if (ends_its_lines_ && !text->empty() && !text->ends_with('\n')) {
    return invalid("{} seems cut short; if it is whole, end its last line with a line break", quote(path_.native()));
  }
  const auto keys = parse_keys(*text);
  if (!keys) return invalid("{}, {}", quote(path_.native()), keys.error().message);
  keys_.replace(*keys);
  warn_if_guessable(*keys, path_);
  return keys->size();
}

void KeyFile::reload(const Result<std::string>& text) {
  const auto count = adopt(text);
  if (!count) {
    log::error("the API keys stay as they were: {}", count.error().message);
  } else if (*count == 0) {
    log::warning("{} holds no key now, so every call that needs one is refused", quote(path_.native()));
  } else {
    log::info("read {} again; API keys: {}", quote(path_.native()), *count);
  }
}

void KeyFile::follow(const std::stop_token& stop, Result<std::string> adopted) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any sleep;
  for (auto previous = adopted; !sleep.wait_for(lock, stop, poll_interval, [&] { return stop.stop_requested(); });) {
    // A text must be seen twice, since its writer may not have finished.
    Result<std::string> text = read();
    if (text == previous && text != adopted) reload(adopted = text);
    previous = std::move(text);
  }
}

}  // namespace portico
