#include "transport/socket_file.h"

#include <cerrno>
#include <system_error>

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

namespace portico::transport {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_path = sizeof(sockaddr_un::sun_path) - 1;

auto refuses_connections(const std::string& path) -> bool {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, longest_path);
  const int probe = ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool refused =
      ::connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno == ECONNREFUSED;
  ::close(probe);
  return refused;
}

}  // namespace

auto SocketFile::make_way(const std::string& path) -> Result<void> {
  if (path.size() > longest_path) {
    return invalid("the socket's path {} has {} bytes, over the system's limit of {}; choose a shorter one",
                   quote(path), path.size(), longest_path);
  }
  std::error_code ignored;  // Binding reports whatever still stands in the way.
  const fs::file_status found = fs::symlink_status(path, ignored);
  if (!fs::exists(found)) return {};
  if (!fs::is_socket(found)) return invalid("{} exists and is not a socket; choose another --unix-socket", quote(path));
  if (!refuses_connections(path)) {
    return fail(Errc::unavailable, "the socket {} is in use; stop what holds it, or choose another --unix-socket",
                quote(path));
  }
  fs::remove(path, ignored);
  return {};
}

SocketFile::SocketFile(const std::string& path) : path_{path}, identity_{identity()} {}

SocketFile::~SocketFile() {
  if (identity_ && identity() == identity_) ::unlink(path_.c_str());
}

auto SocketFile::identity() const -> std::optional<std::pair<dev_t, ino_t>> {
  struct stat file{};
  if (::lstat(path_.c_str(), &file) != 0) return std::nullopt;
  return std::pair{file.st_dev, file.st_ino};
}

}  // namespace portico::transport
