#include "transport/compression.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/check.h"
#include "base/text.h"
#include "transport/intake.h"

namespace portico::transport {
namespace {

constexpr std::array<std::string_view, 3> encoding_names{"identity", "gzip", "deflate"};

// zlib counts in 32 bits, and small steps let a limit stop the work early.
constexpr std::size_t step = 64UZ << 10;

// What zlib wants added to the window size to choose a wrapper.
constexpr int gzip_wrapper = 16;
constexpr int either_wrapper = 32;

void set_input(z_stream& stream, Bytes input) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
}

void set_output(z_stream& stream, MutableBytes output) {
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
}

auto weight_of(std::string_view parameter) -> double {
  parameter = absl::StripAsciiWhitespace(parameter);
  return absl::StartsWithIgnoreCase(parameter, "q=") ? parse_number<double>(parameter.substr(2)).value_or(0) : 1;
}

}  // namespace

auto name_of(Encoding encoding) -> std::string_view { return encoding_names.at(std::to_underlying(encoding)); }

auto encoding_named(std::string_view name) -> std::optional<Encoding> {
  for (const Encoding encoding : {Encoding::identity, Encoding::gzip, Encoding::deflate}) {
    if (absl::EqualsIgnoreCase(name, name_of(encoding))) return encoding;
  }
  return std::nullopt;
}

auto preferred_encoding(std::string_view accepted) -> Encoding {
  Encoding best = Encoding::identity;
  double best_weight = 0;
  for (const std::string_view item : absl::StrSplit(accepted, ',')) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(item, ';');
    const auto encoding = encoding_named(absl::StripAsciiWhitespace(parts.first));
    if (const double weight = weight_of(parts.second); encoding && weight > best_weight) {
      best = *encoding;
      best_weight = weight;
    }
  }
  return best;
}

auto decompress(Bytes compressed, Intake intake) -> Result<Payload> {
  z_stream stream{};
  PORTICO_CHECK(inflateInit2(&stream, MAX_WBITS + either_wrapper) == Z_OK);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup{&stream, &inflateEnd};

  while (true) {
    if (stream.avail_in == 0) set_input(stream, take_up_to(compressed, step));
    PORTICO_TRY(intake.reserve(step));
    set_output(stream, intake.space(step).first(step));
    const int status = inflate(&stream, Z_NO_FLUSH);
    PORTICO_TRY(intake.commit(step - stream.avail_out));

    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0 && compressed.empty()) return std::move(intake).take();
      inflateReset(&stream);  // gzip allows one member after another.
    } else if (status != Z_OK) {
      return invalid("cannot decompress the request ({}); send gzip or zlib data, or declare no encoding",
                     stream.msg ? stream.msg : "it ends early");
    }
  }
}

auto compress(ByteQueue plain, Encoding encoding) -> ByteQueue {
  constexpr int memory_level = 8;
  z_stream stream{};
  const int window = MAX_WBITS + (encoding == Encoding::gzip ? gzip_wrapper : 0);
  PORTICO_CHECK(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window, memory_level, Z_DEFAULT_STRATEGY) == Z_OK);

  ByteQueue compressed;
  const Buffer chunk = Buffer::allocate(step);
  for (int status = Z_OK; status != Z_STREAM_END;) {
    std::array<Bytes, 1> front{};
    plain.peek(front);
    const Bytes input = take_up_to(front[0], step);
    set_input(stream, input);
    set_output(stream, chunk.view);
    status = deflate(&stream, input.empty() ? Z_FINISH : Z_NO_FLUSH);
    plain.drop(input.size() - stream.avail_in);
    compressed.append(as_text(chunk.view.first(step - stream.avail_out)));
  }
  deflateEnd(&stream);
  return compressed;
}

}  // namespace portico::transport
