#include "engines/openvino/cache/entry_folder.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <format>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "engines/openvino/cache/digest.h"

namespace portico::vino {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// An entry is the file KEY-USER.portico, which holds its contents and then their checksum. While it is being written,
// its name ends in a unique suffix.
constexpr std::string_view unfinished_suffix = ".XXXXXX";
constexpr auto abandoned_after = 1h;

auto entry_suffix() -> std::string { return std::format("-{}.portico", geteuid()); }

enum class Kind { foreign, entry, unfinished };

auto kind_of(std::string_view name) -> Kind {
  const std::string_view key = name.substr(0, Digest::length);
  name.remove_prefix(key.size());
  if (!std::ranges::all_of(key, absl::ascii_isxdigit) || !absl::ConsumePrefix(&name, entry_suffix())) {
    return Kind::foreign;
  }
  if (name.empty()) return Kind::entry;
  return name.starts_with('.') && name.size() == unfinished_suffix.size() ? Kind::unfinished : Kind::foreign;
}

/// It covers the key, so an entry is void under any other name.
auto checksum_of(std::string_view key, std::string_view contents) -> std::string {
  return Digest{}.add(key).add(contents).finish();
}

using Status = struct stat;

auto is_own_file(const Status& status) -> bool { return S_ISREG(status.st_mode) && status.st_uid == geteuid(); }

void check(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error{errno, std::generic_category()};
}

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Takes what a system call returned.
auto file_of(int descriptor, const char* mode) -> File {
  check(descriptor >= 0);
  File file{fdopen(descriptor, mode), std::fclose};
  if (!file) close(descriptor);
  check(file != nullptr);
  return file;
}

/// Writing past `ulimit -f` would end the process.
auto largest_file() -> std::size_t {
  rlimit limit{};
  check(getrlimit(RLIMIT_FSIZE, &limit) == 0);
  return limit.rlim_cur;
}

}  // namespace

EntryFolder::EntryFolder(fs::path path, std::size_t most_bytes) : path_{std::move(path)}, most_bytes_{most_bytes} {}

auto EntryFolder::path_of(std::string_view key) const -> fs::path { return (path_ / key) += entry_suffix(); }

auto EntryFolder::find(std::string_view key) const -> Result<std::optional<SharedBytes>> try {
  const fs::path path = path_of(key);
  if (access(path.c_str(), F_OK) != 0) return std::nullopt;
  const File file = file_of(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "rb");
  Status status{};
  check(fstat(fileno(file.get()), &status) == 0);
  if (!is_own_file(status) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return invalid("another user could have written {}", quote(path.native()));
  }

  const auto damaged = [&] { return invalid("{} is damaged", quote(path.native())); };
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size < Digest::length || size > most_bytes_) return damaged();
  const auto copy = std::make_shared_for_overwrite<char[]>(size);  // NOLINT(modernize-avoid-c-arrays)
  const std::string_view whole{copy.get(), size};
  const std::string_view contents = whole.substr(0, size - Digest::length);
  if (std::fread(copy.get(), size, 1, file.get()) != 1 || !whole.ends_with(checksum_of(key, contents))) {
    return damaged();
  }
  futimens(fileno(file.get()), nullptr);  // Marks it as used, unless the folder is read-only.
  return SharedBytes{as_bytes(contents), copy};
} catch (const std::system_error& error) {
  return invalid("cannot read {}: {}", quote(path_of(key).native()), error.code().message());
}

auto EntryFolder::store(std::string_view key, const std::function<std::string()>& make) const -> Result<void> try {
  if (fs::create_directories(path_)) fs::permissions(path_, fs::perms::owner_all);
  std::string unfinished = path_of(key) += unfinished_suffix;
  File file = file_of(mkostemp(unfinished.data(), O_CLOEXEC), "wb");
  absl::Cleanup removal = [&] { unlink(unfinished.c_str()); };

  const std::string contents = make();
  const std::size_t size = contents.size() + Digest::length;
  if (const std::size_t most = std::min(most_bytes_, largest_file()); size > most) {
    return fail(Errc::too_large, "it takes {}, and the limit is {}", describe_size(size), describe_size(most));
  }
  trim_to(most_bytes_ - size);
  const auto append = [&](std::string_view text) {
    check(std::fwrite(text.data(), 1, text.size(), file.get()) == text.size());
  };
  append(contents);
  append(checksum_of(key, contents));
  // There is no fsync, since the checksum shows what a power cut has lost.
  check(std::fclose(file.release()) == 0);
  fs::rename(unfinished, path_of(key));
  std::move(removal).Cancel();
  return {};
} catch (const std::system_error& error) {
  return fail(Errc::unavailable, "cannot write to {}: {}", quote(path_.native()), error.code().message());
}

void EntryFolder::trim_to(std::size_t most_bytes) const {
  struct Kept {
    std::chrono::sys_time<std::chrono::nanoseconds> used;
    std::size_t size;
    fs::path path;
  };
  std::vector<Kept> files;
  for (const fs::path& path : fs::directory_iterator{path_}) {
    const Kind kind = kind_of(path.filename().native());
    Status status{};
    if (kind == Kind::foreign || lstat(path.c_str(), &status) != 0 || !is_own_file(status)) continue;
    const std::chrono::sys_time used{status.st_mtim.tv_sec * 1s + status.st_mtim.tv_nsec * 1ns};
    if (kind == Kind::unfinished && used < std::chrono::system_clock::now() - abandoned_after) {
      unlink(path.c_str());
    } else {
      files.push_back({used, static_cast<std::size_t>(status.st_size), path});
    }
  }
  std::ranges::sort(files, std::greater{}, &Kept::used);
  for (std::size_t total = 0; const Kept& file : files) {
    total += file.size;
    if (total > most_bytes) unlink(file.path.c_str());
  }
}

}  // namespace portico::vino
