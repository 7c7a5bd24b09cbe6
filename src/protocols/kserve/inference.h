#pragma once

// What the REST and gRPC forms of an inference have in common.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/byte_budget.h"
#include "serving/catalog.h"
#include "serving/single_response.h"

namespace portico::kserve {

/// Inputs, outputs or parameters in one request. Each costs far more to hold than to send.
inline constexpr std::size_t most_entries = 16384;

// More than this would hold up an I/O thread's other connections: bytes to parse, and raw bytes to check.
inline constexpr std::size_t largest_decoded_on_loop = 32UZ << 10;
inline constexpr std::size_t largest_checked_on_loop = 4UZ << 20;

/// How the client wants one output.
struct OutputForm {
  std::optional<bool> binary;
  std::size_t classes = 0;  ///< If not 0, this many of its best classes instead of its values.
};

/// How the client wants to be answered.
struct ReplyForm {
  std::string id;
  bool binary = false;              ///< For outputs that do not say.
  std::vector<OutputForm> outputs;  ///< One for each output asked for by name.
  std::size_t top = 0;              ///< If not 0, the whole reply is this many best classes of the one output.
  bool has_queue_timeout = false;

  auto is_binary(std::size_t output) const -> bool {
    return outputs.empty() ? binary : outputs[output].binary.value_or(binary);
  }
};

struct Inference {
  ModelHandle model;
  Request request;
  ReplyForm form;
};

auto check_entry_count(std::size_t count, std::string_view what) -> Result<void>;
auto parse_datatype(std::string_view name) -> Result<DType>;
auto about_input(std::string_view name, const Error& error) -> Error;
auto about_output(std::string_view name, const Error& error) -> Error;

auto parameter_as_count(const Parameter& parameter) -> Result<std::uint64_t>;

// Each acts on the parameters that the protocol defines. A request's other parameters go to the model.
auto apply_request_parameter(Parameter parameter, Inference& inference) -> Result<void>;
auto apply_output_parameter(const Parameter& parameter, OutputForm& form) -> Result<void>;
auto check_tensor_parameter(const Parameter& parameter) -> Result<void>;

/// Whether the outputs can be given in the form asked for.
auto check_form(const Inference& inference) -> Result<void>;

/// The output of a response.
auto spec_of(const NamedTensor& output, const ModelVersion& model) -> const TensorSpec&;

/// Gives the model's answer the form that the client asked for.
auto shape_reply(Result<Response> answer, const ModelVersion& model, const ReplyForm& form) -> Result<Response>;

/// Submits the inference, holding `lease` until `on_reply(model, form, Result<Response>)` has been called.
template <class OnReply>
void submit(Inference inference, Lease lease, OnReply on_reply) {
  const ModelHandle model = inference.model;
  model->submit(
      std::move(inference.request),
      single_response([model = std::move(inference.model), form = std::move(inference.form), lease = std::move(lease),
                       on_reply = std::move(on_reply)](Result<Response> answer) mutable {
        on_reply(*model, form, shape_reply(std::move(answer), *model, form));
      }));
}

}  // namespace portico::kserve
