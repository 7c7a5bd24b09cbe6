#include "engines/python/channel.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace portico::python {
namespace {

constexpr std::size_t largest_packet = 32UZ << 10;
constexpr std::size_t largest_kept = 16UZ << 20;
constexpr std::size_t region_head = 64;
constexpr std::uint8_t used_once = 255;  // The slot of a region that neither side keeps.

struct Notice {
  std::uint8_t zero;
  std::uint8_t slot;
  std::array<std::uint8_t, 6> unused;
  std::uint64_t size;
};

struct alignas(cmsghdr) Attachment : std::array<char, CMSG_SPACE(sizeof(int))> {};

auto in_use(const Buffer& region) -> std::atomic_ref<std::byte> { return std::atomic_ref{region.view.front()}; }

auto map_region(const Descriptor& file, std::size_t size, int flags) -> Result<Buffer> {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file.get(), 0);
  if (start == MAP_FAILED) return system_failure("map shared memory for the worker");
  madvise(start, size, MADV_DONTFORK);
  return Buffer{{static_cast<std::byte*>(start), size},
                std::shared_ptr<void>{start, [size](void* mapped) { munmap(mapped, size); }}};
}

// Touching a region that the worker had shrunk would end this process, so each is sealed against that.

auto make_region(const Descriptor& file, std::size_t size, int flags) -> Result<Buffer> {
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 || fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) {
    return system_failure("size shared memory for the worker");
  }
  return map_region(file, size, flags);
}

auto adopt_region(const Descriptor& file, int flags) -> Result<Buffer> {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  struct stat status{};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(file.get(), &status) != 0) {
    return breach("a file that is not sealed shared memory");
  }
  return map_region(file, static_cast<std::size_t>(status.st_size), flags);
}

auto send_packet(int socket, MutableBytes bytes, const Descriptor& attached) -> ssize_t {
  iovec piece{bytes.data(), bytes.size()};
  msghdr packet{.msg_iov = &piece, .msg_iovlen = 1};
  Attachment room{};
  if (attached) {
    packet.msg_control = room.data();
    packet.msg_controllen = room.size();
    cmsghdr* head = CMSG_FIRSTHDR(&packet);
    *head = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int number = attached.get();
    std::memcpy(CMSG_DATA(head), &number, sizeof(number));
  }
  return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
}

auto attachment_of(msghdr& packet) -> Descriptor {
  const cmsghdr* head = CMSG_FIRSTHDR(&packet);
  if (!head || head->cmsg_type != SCM_RIGHTS || head->cmsg_len != CMSG_LEN(sizeof(int))) return {};
  int number = -1;
  std::memcpy(&number, CMSG_DATA(head), sizeof(number));
  return Descriptor{number};
}

}  // namespace

auto Channel::send(std::span<const Outgoing> records) -> Result<void> {
  Packet packet;
  if (const std::size_t size = encoded_size(records); size <= largest_packet) {
    packet.bytes = Buffer::allocate(size);
    encode(records, packet.bytes.view);
  } else {
    PORTICO_ASSIGN(packet, write_to_region(records, size));
  }
  unsent_.push_back(std::move(packet));
  flush();
  return {};
}

/// The worker's arrays are views of the region, and its model may keep them for as long as it likes.
auto Channel::write_to_region(std::span<const Outgoing> records, std::size_t size) -> Result<Packet> {
  const std::size_t needed = region_head + size;
  const auto is_free = [](const Buffer& region) { return !region.owner || in_use(region) == std::byte{}; };
  auto* const slot = needed <= largest_kept ? std::ranges::find_if(own_regions_, is_free) : own_regions_.end();
  const bool is_kept = slot != own_regions_.end();

  Packet packet;
  Buffer region = is_kept ? *slot : Buffer{};
  if (region.view.size() < needed) {
    PORTICO_ASSIGN(packet.attached, Descriptor::checked(memfd_create("portico-inputs", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                                        "make shared memory for the worker"));
    PORTICO_ASSIGN(region, is_kept ? make_region(packet.attached, std::bit_ceil(needed), 0)
                                   : make_region(packet.attached, needed, MAP_POPULATE));
    if (is_kept) *slot = region;
  }
  in_use(region) = std::byte{1};
  encode(records, region.view.subspan(region_head, size));

  const Notice notice{.slot = is_kept ? static_cast<std::uint8_t>(slot - own_regions_.begin()) : used_once,
                      .size = size};
  packet.bytes = Buffer::copy_of(std::as_bytes(std::span{&notice, 1}));
  return packet;
}

void Channel::flush() {
  for (; !unsent_.empty(); unsent_.pop_front()) {
    if (send_packet(socket_.get(), unsent_.front().bytes.view, unsent_.front().attached) >= 0) continue;
    if (errno == EAGAIN || errno == EINTR) return;
    // Even if the worker lives, it would wait in vain for this.
    left_some_unread_ = true;
    unsent_.clear();
    shutdown(socket_.get(), SHUT_RDWR);
    return;
  }
}

void Channel::shut() {
  unsent_.clear();
  shutdown(socket_.get(), SHUT_WR);
}

auto Channel::receive(std::size_t largest) -> Result<std::optional<SharedBytes>> {
  std::array<std::byte, largest_packet> bytes;
  iovec piece{bytes.data(), bytes.size()};
  Attachment room{};
  // With no room for a second descriptor, the kernel closes any.
  msghdr packet{
      .msg_iov = &piece, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t size = recvmsg(socket_.get(), &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return SharedBytes{};
  if (size < 0 && errno == ECONNRESET) left_some_unread_ = true;
  if (size <= 0) return std::nullopt;

  Descriptor attached = attachment_of(packet);
  if ((packet.msg_flags & MSG_TRUNC) != 0) return breach("a packet that is too long");
  if ((packet.msg_flags & MSG_CTRUNC) != 0) return breach("shared memory, but too many files are open to take it");
  const Bytes received = std::span{bytes}.first(size);
  if (received.front() != std::byte{}) return Buffer::copy_of(received).freeze();
  return read_from_region(received, attached, std::max(largest, largest_packet));
}

auto Channel::read_from_region(Bytes packet, const Descriptor& attached, std::size_t largest)
    -> Result<SharedBytes> try {
  Notice notice{};
  if (packet.size() != sizeof(notice)) return breach("a notice of the wrong size");
  std::memcpy(&notice, packet.data(), sizeof(notice));
  if (notice.size > largest) return breach("a message that is over the limit");
  if (notice.slot >= kept_regions && notice.slot != used_once) return breach("a notice of an unknown region");

  Buffer passing;
  Buffer& region = notice.slot == used_once ? passing : workers_regions_[notice.slot];
  if (attached) {
    PORTICO_ASSIGN(region, adopt_region(attached, notice.slot == used_once ? MAP_POPULATE : 0));
  }
  if (region.view.size() < region_head + notice.size) return breach("a message that is not within its region");
  Buffer message = Buffer::copy_of(region.view.subspan(region_head, notice.size));
  in_use(region) = std::byte{};
  return std::move(message).freeze();
} catch (const std::bad_alloc&) {
  return fail(Errc::unavailable, "there is not enough memory for what its worker sent");
}

}  // namespace portico::python
