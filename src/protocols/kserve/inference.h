#pragma once

// What the REST and gRPC forms of an inference have in common.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_budget.h"
#include "base/caller.h"
#include "protocols/kserve/regions.h"
#include "serving/catalog.h"
#include "serving/decoding.h"
#include "serving/single_response.h"

namespace portico::kserve {

/// Inputs, outputs or parameters in one request. Each costs far more to hold than to send.
inline constexpr std::size_t most_entries = 16384;

// More than this would hold up an I/O thread's other connections: bytes to copy, and to check.
inline constexpr std::size_t largest_copied_on_loop = 256UZ << 10;
inline constexpr std::size_t largest_checked_on_loop = 4UZ << 20;

/// How the client wants one output.
struct OutputForm {
  std::optional<bool> binary;
  std::size_t classes = 0;  ///< If not 0, this many of its best classes instead of its values.
  Window window;            ///< If it has a region, the values go there.
  std::string name;         ///< Set as the request is submitted.
};

enum class Delivery { json, binary, shared_memory };

/// How the client wants to be answered.
struct ReplyForm {
  std::string id;
  bool binary = false;              ///< For outputs that do not say.
  std::vector<OutputForm> outputs;  ///< One for each output asked for by name.
  std::size_t top = 0;              ///< If not 0, the whole reply is this many best classes of the one output.
  std::size_t files = 0;            ///< How many were posted for one input, in place of JSON.
  bool wants_timing = false;
  bool has_queue_timeout = false;
  bool takes_stream = false;       ///< The call can carry any number of responses.
  bool wants_empty_final = false;  ///< The end of a stream is told even if no response comes with it.
  bool is_silent = false;          ///< This is such an end, and it is not to be told.
  std::stop_token abandoned;       ///< Set only if shared memory is used.

  auto uses_shared_memory() const -> bool {
    return std::ranges::any_of(outputs, [](const OutputForm& output) { return output.window.region != nullptr; });
  }

  auto delivery_of(std::size_t output) const -> Delivery {
    if (outputs.empty()) return binary ? Delivery::binary : Delivery::json;
    if (outputs[output].window.region) return Delivery::shared_memory;
    return outputs[output].binary.value_or(binary) ? Delivery::binary : Delivery::json;
  }
};

/// An input whose data is still in shared memory.
struct DeferredInput {
  std::size_t position;  ///< Among the request's inputs.
  Window window;
};

struct Inference {
  ModelHandle model;
  Request request;
  ReplyForm form;
  std::vector<DeferredInput> deferred;
  TimePoint timeout = never;  ///< From the parameter of that name.

  auto uses_shared_memory() const -> bool { return !deferred.empty() || form.uses_shared_memory(); }
};

auto check_entry_count(std::size_t count, std::string_view what) -> Result<void>;
auto parse_datatype(std::string_view name) -> Result<DType>;
auto about_input(std::string_view name, const Error& error) -> Error;
auto about_output(std::string_view name, const Error& error) -> Error;

/// A tensor with no data yet, which must become the request's next input. `submit` fills it from the window.
auto defer_input(DType type, Shape shape, Window window, Inference& inference) -> Result<Tensor>;

/// Gives the request the id in its message, or else the one in its headers.
void carry_id(Inference& inference, const Caller& caller);

/// Whether the outputs can be given in the form asked for.
auto check_form(const Inference& inference) -> Result<void>;

/// The output of a response.
auto spec_of(const NamedTensor& output, const ModelVersion& model) -> const TensorSpec&;

/// Gives the model's answer the form that the client asked for. Outputs that the answer lacks are taken off `form`.
auto shape_reply(Result<Response> answer, const ModelVersion& model, ReplyForm& form) -> Result<Response>;

namespace detail {

using OnEachReply = std::move_only_function<void(const ModelVersion&, const ReplyForm&, Result<Response>)>;

/// Settles what the request and the form need to know of each other.
void prepare(Inference& inference);

void submit_to_streaming_model(Inference& inference, Lease lease, OnEachReply on_reply);

/// How much may be copied to and from shared memory. Vast windows count for less, so that the sum cannot overflow.
auto bytes_in_windows(const Inference& inference) -> std::uint64_t;

/// Reads the deferred inputs, which are charged to `lease`.
auto open_windows(Inference& inference, Lease& lease) -> Result<void>;

template <class OnReply>
void submit_filled(Inference& inference, Lease lease, OnReply on_reply) {
  prepare(inference);
  if (inference.model->default_signature().streams) [[unlikely]] {
    submit_to_streaming_model(inference, std::move(lease), std::move(on_reply));
    return;
  }
  const ModelHandle model = inference.model;
  model->submit(std::move(inference.request),
                single_reply(std::move(lease), [model = std::move(inference.model), form = std::move(inference.form),
                                                on_reply = std::move(on_reply)](Result<Response> answer) mutable {
                  on_reply(*model, form, shape_reply(std::move(answer), *model, form));
                }));
}

}  // namespace detail

/// Uses up the inference, holding `lease` until `on_reply(model, form, Result<Response>)` is called. That may not
/// happen if it is cancelled. If the form takes a stream, responses that are not the last may come before.
/// `caller_loop` must be set if this is an I/O thread.
template <class OnReply>
void submit(Inference& inference, Lease lease, Executor& workers, OnReply on_reply) {
  if (!inference.uses_shared_memory()) [[likely]] {
    detail::submit_filled(inference, std::move(lease), std::move(on_reply));
    return;
  }
  Executor*& loop = inference.request.caller_loop;
  const bool leaves_loop = loop && detail::bytes_in_windows(inference) > largest_copied_on_loop;
  if (leaves_loop) loop = nullptr;

  auto fill_and_submit = [inference = std::move(inference), lease = std::move(lease),
                          on_reply = std::move(on_reply)] mutable {
    if (inference.request.cancellation.stop_requested()) return;
    if (const auto filled = detail::open_windows(inference, lease); !filled) {
      const ModelVersion& model = *inference.model;
      lease.release();
      on_reply(model, inference.form,
               Result<Response>{Failure{refusal(model, filled.error(), inference.request.arrival)}});
      return;
    }
    detail::submit_filled(inference, std::move(lease), std::move(on_reply));
  };
  if (leaves_loop) {
    workers.post(std::move(fill_and_submit));
  } else {
    fill_and_submit();
  }
}

}  // namespace portico::kserve
