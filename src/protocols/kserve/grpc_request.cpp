#include "protocols/kserve/grpc_request.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "base/text.h"
#include "protocols/kserve/inference.h"
#include "schemas/kserve.pb.h"
#include "schemas/parsed_size.h"
#include "schemas/wire_fields.h"
#include "transport/protobuf_method.h"

namespace portico::kserve {
namespace {

using google::protobuf::Arena;
using google::protobuf::internal::WireFormatLite;
using inference::ModelInferRequest;

auto malformed() -> Failure { return transport::malformed_message("inference.ModelInferRequest"); }

/// Null if it is malformed.
auto parse(const SplitRequest& split, Arena& arena) -> const ModelInferRequest* {
  auto* parsed = Arena::Create<ModelInferRequest>(&arena);
  const auto merge = [parsed](Bytes fields) { return parsed->MergeFromString(as_text(fields)); };
  return std::ranges::all_of(split.description, merge) ? parsed : nullptr;
}

/// Parses a description only if its bytes differ from the last one's.
class LastDescription {
 public:
  static constexpr std::size_t largest = 2UZ << 10;

  /// Null if it is malformed.
  auto update(const SplitRequest& split) -> const ModelInferRequest* {
    if (parsed_ && is_same(split)) return parsed_;
    parsed_ = nullptr;
    arena_.Reset();
    bytes_.clear();
    for (const Bytes fields : split.description) bytes_ += as_text(fields);
    parsed_ = parse(split, arena_);
    return parsed_;
  }

 private:
  auto is_same(const SplitRequest& split) const -> bool {
    Bytes rest = as_bytes(bytes_);
    const auto comes_next = [&](Bytes fields) { return as_text(take_up_to(rest, fields.size())) == as_text(fields); };
    return std::ranges::all_of(split.description, comes_next) && rest.empty();
  }

  std::string bytes_;
  alignas(std::max_align_t) std::array<char, 4UZ << 10> first_block_{};
  Arena arena_{first_block_.data(), first_block_.size()};
  const ModelInferRequest* parsed_ = nullptr;
};

}  // namespace

auto split_request(Bytes message) -> Result<SplitRequest> {
  constexpr std::uint32_t id_tag = delimited_tag(ModelInferRequest::kIdFieldNumber);
  constexpr std::uint32_t raw_tag = delimited_tag(ModelInferRequest::kRawInputContentsFieldNumber);
  if (!std::in_range<int>(message.size())) return fail(Errc::too_large, "a protobuf message must be under 2 GiB");
  google::protobuf::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(message.data()),
                                               static_cast<int>(message.size())};
  const auto position = [&] { return static_cast<std::size_t>(input.CurrentPosition()); };

  SplitRequest split;
  std::size_t run_start = 0;
  const auto end_run = [&](std::size_t end) {
    if (end > run_start) split.description.push_back(message.subspan(run_start, end - run_start));
    split.description_size += end - run_start;
  };
  for (std::size_t fields = 0; position() < message.size(); ++fields) {
    // An early bound, for four kinds of repeated field together.
    PORTICO_TRY(check_entry_count(fields / 4, "inputs, outputs or parameters"));
    const std::size_t field_start = position();
    const std::uint32_t tag = input.ReadTag();
    if (tag != id_tag && tag != raw_tag) {
      if (!WireFormatLite::SkipField(&input, tag)) return malformed();
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size)) return malformed();
    end_run(field_start);
    run_start = position();
    const Bytes contents = message.first(run_start).last(size);
    if (tag == id_tag) {
      split.id = as_text(contents);
    } else {
      split.raw.push_back(contents);
    }
  }
  end_run(message.size());
  return split;
}

auto with_description(const SplitRequest& split, ByteBudget& budget, UseDescription use) -> Result<void> {
  if (!split.id.empty() && !is_utf8(split.id)) return malformed();
  const auto use_if_whole = [use](const ModelInferRequest* parsed) { return parsed ? use(*parsed) : malformed(); };
  if (split.description_size <= LastDescription::largest) {
    thread_local LastDescription last;
    return use_if_whole(last.update(split));
  }

  Lease lease{budget};
  if (split.description_size > largest_decoded_on_loop) {
    for (const Bytes fields : split.description) {
      PORTICO_TRY(lease.grow(parsed_size(fields, *ModelInferRequest::descriptor())));
    }
  }
  Arena arena;
  return use_if_whole(parse(split, arena));
}

auto label_of(Bytes message) -> RequestLabel {
  return {std::string{as_text(leading_field(message, ModelInferRequest::kModelNameFieldNumber))},
          as_utf8(as_text(leading_field(message, ModelInferRequest::kIdFieldNumber)))};
}

}  // namespace portico::kserve
