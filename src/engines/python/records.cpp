#include "engines/python/records.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/text.h"

namespace portico::python {
namespace {

static_assert(std::endian::native == std::endian::little);

struct RecordHead {
  Kind kind;
  std::uint8_t flags;
  std::uint16_t unused;
  std::uint32_t tensor_count;
  std::uint64_t details_size;
  std::uint64_t id;
};

struct TensorHead {
  std::uint8_t type;
  std::uint8_t is_text;
  std::uint8_t rank;
  std::uint8_t unused;
  std::uint32_t name_size;
  std::uint64_t data_size;
};

constexpr auto padding_after(std::size_t size) -> std::size_t { return -size % 16; }

/// Calls `put(bytes)` for each piece of the records in turn, and `pad()` at the end of each line.
void lay_out(std::span<const Outgoing> records, const auto& put, const auto& pad) {
  const auto put_head = [&](const auto& head) { put(std::as_bytes(std::span{&head, 1})); };
  for (const auto& [kind, flags, id, details, tensors] : records) {
    put_head(RecordHead{kind, flags, 0, static_cast<std::uint32_t>(tensors.size()), details.size(), id});
    put(as_bytes(details));
    pad();
    for (const auto& [name, tensor] : tensors) {
      put_head(TensorHead{std::to_underlying(tensor.type), static_cast<std::uint8_t>(tensor.is_text),
                          static_cast<std::uint8_t>(tensor.shape.size()), 0, static_cast<std::uint32_t>(name.size()),
                          tensor.data.view.size()});
      put(std::as_bytes(std::span{tensor.shape}));
      put(as_bytes(name));
      pad();
      put(tensor.data.view);
      pad();
    }
  }
}

auto take(Bytes& rest, std::size_t size) -> Result<Bytes> {
  if (size > rest.size()) return breach("a record that is longer than its message");
  return take_up_to(rest, size);
}

/// Takes `size` bytes, and the padding of the line that they end, which has had `before` bytes.
auto take_to_line_end(Bytes& rest, std::size_t before, std::size_t size) -> Result<Bytes> {
  PORTICO_ASSIGN(const Bytes taken, take(rest, size));
  PORTICO_TRY(take(rest, padding_after(before + size)));
  return taken;
}

template <class T>
auto take_value(Bytes& rest) -> Result<T> {
  PORTICO_ASSIGN(const Bytes bytes, take(rest, sizeof(T)));
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

/// Fails only if the next record cannot be found.
auto take_tensor(SharedBytes& message, Result<std::vector<NamedTensor>>& tensors) -> Result<void> {
  Bytes& rest = message.view;
  PORTICO_ASSIGN(const auto head, take_value<TensorHead>(rest));
  if (head.type >= dtypes.size()) return breach("an unknown data type");
  Shape shape(head.rank);
  for (std::int64_t& size : shape) {
    PORTICO_ASSIGN(size, take_value<std::int64_t>(rest));
  }
  PORTICO_ASSIGN(const Bytes name, take_to_line_end(rest, head.rank * sizeof(std::int64_t), head.name_size));
  PORTICO_ASSIGN(const Bytes data, take_to_line_end(rest, 0, head.data_size));
  if (!tensors) return {};

  auto tensor = Tensor::from_bytes(dtypes[head.type].type, std::move(shape), {data, message.owner});
  if (tensor) {
    tensor->is_text = head.is_text != 0 && tensor->type == DType::bytes;
    tensors->push_back({std::string{as_text(name)}, *std::move(tensor)});
  } else {
    tensors = fail(Errc::internal, "it made an unusable tensor {}: {}", quote(as_text(name)), tensor.error().message);
  }
  return {};
}

}  // namespace

auto encoded_size(std::span<const Outgoing> records) -> std::size_t {
  std::size_t size = 0;
  lay_out(records, [&](Bytes piece) { size += piece.size(); }, [&] { size += padding_after(size); });
  return size;
}

void encode(std::span<const Outgoing> records, MutableBytes message) {
  auto next = message.begin();
  lay_out(
      records, [&](Bytes piece) { next = std::ranges::copy(piece, next).out; },
      [&] { next = std::fill_n(next, padding_after(next - message.begin()), std::byte{}); });
}

auto take_record(SharedBytes& message) -> Result<Incoming> {
  PORTICO_ASSIGN(const auto head, take_value<RecordHead>(message.view));
  PORTICO_ASSIGN(const Bytes details, take_to_line_end(message.view, sizeof(head), head.details_size));
  Incoming record{head.kind, head.flags, head.id, as_text(details)};
  for (std::uint32_t taken = 0; taken < head.tensor_count; ++taken) PORTICO_TRY(take_tensor(message, record.tensors));
  return record;
}

auto breach(std::string_view what) -> Failure { return fail(Errc::internal, "its worker sent {}", what); }

}  // namespace portico::python
