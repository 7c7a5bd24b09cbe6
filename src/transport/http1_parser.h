#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "transport/http.h"

namespace portico::transport {

/// Parses HTTP/1.x requests with Beast. A body of known length is left to the caller, who can read it in place.
class Http1Parser {
 public:
  struct Head {
    RequestHead request;
    std::optional<std::size_t> content_length;  ///< Absent if the body is chunked.
    bool keep_alive;
    bool is_version_1_0;
  };

  struct Chunk {
    Bytes data;
    bool ends_body;
  };

  /// Nothing if more bytes are needed, or the refusal to send.
  template <class T>
  using Step = std::expected<std::optional<T>, HttpResponse>;

  Http1Parser();
  ~Http1Parser();

  // Both consume what they can of `rest`. What is left must be offered again, with more after it.
  auto parse_head(Bytes& rest) -> Step<Head>;
  auto parse_chunk(Bytes& rest) -> Step<Chunk>;

  /// Readies it for the next request.
  void reset();

  auto has_started() const -> bool;

  /// How many bytes of this request it has consumed.
  auto consumed() const -> std::size_t;

 private:
  class Beast;
  std::unique_ptr<Beast> beast_;
};

auto reason_phrase(int status) -> std::string_view;

}  // namespace portico::transport
