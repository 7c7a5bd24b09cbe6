#include "tuning/settings_writer.h"

#include <cerrno>
#include <cstdio>
#include <format>
#include <memory>
#include <random>
#include <string>
#include <system_error>

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "repository/folders.h"
#include "repository/model_file.h"
#include "repository/yaml.h"
#include "tuning/settings_edit.h"

namespace portico::tuning {
namespace {

namespace fs = std::filesystem;

auto cannot_write(const fs::path& path) -> Failure {
  const std::string reason = std::generic_category().message(errno);
  return invalid("cannot write {}: {}", quote(path.native()), reason);
}

auto target_of(const fs::path& file) -> fs::path {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(file, error);
  return error ? file : target;
}

/// Makes `draft` a file with this text on the disk, and with the owner and permissions of any `original`.
auto save_draft(const fs::path& draft, const std::string& text, const fs::path& original) -> bool {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(draft.c_str(), "wxe"), std::fclose};
  if (!file) return false;
  const int descriptor = fileno(file.get());
  if (struct stat status{}; stat(original.c_str(), &status) == 0) {
    // Only root may give a file away, but any member may keep it in its group.
    std::ignore = fchown(descriptor, static_cast<uid_t>(-1), status.st_gid);
    std::ignore = fchown(descriptor, status.st_uid, static_cast<gid_t>(-1));
    if (fchmod(descriptor, status.st_mode) != 0) return false;
  }
  return std::fwrite(text.data(), 1, text.size(), file.get()) == text.size() && std::fflush(file.get()) == 0 &&
         fsync(descriptor) == 0;
}

/// As saved.
auto old_text(const fs::path& file) -> Result<std::string> {
  if (std::error_code ignored; !fs::exists(fs::symlink_status(file, ignored))) return "";
  PORTICO_TRY(yaml::read_file(file));  // It may have changed since the model loaded. This also bounds its size.
  PORTICO_ASSIGN(FileSample whole, sample_file(file, std::string::npos));
  return std::move(whole.head);
}

}  // namespace

auto find_settings_file(const ModelSpec& model) -> Result<fs::path> {
  const fs::path& file = model.settings_path;
  if (file.empty()) {
    return invalid("{} is one of several models in its folder, so no {} applies to it; give it a folder of its own",
                   quote(model.file.path.native()), settings_file);
  }
  const fs::path target = target_of(file);
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) return cannot_write(file);
  if (access((target.parent_path() / ".").c_str(), W_OK) != 0) return cannot_write(file);
  return file.lexically_normal();
}

auto write_settings(const fs::path& file, const Settings& settings) -> Result<void> {
  PORTICO_ASSIGN(const std::string old, old_text(file));
  const auto text = with_settings(old, settings);
  if (!text) return Failure{text.error().within(quote(file.native()))};

  // Hidden, so that a server which is watching the folder passes it over.
  const fs::path target = target_of(file);
  const fs::path draft = target.parent_path() / std::format(".{}.{:x}", settings_file, std::random_device{}());
  if (save_draft(draft, *text, target) && std::rename(draft.c_str(), target.c_str()) == 0) return {};
  Failure failure = cannot_write(file);
  std::ignore = std::remove(draft.c_str());
  return failure;
}

}  // namespace portico::tuning
