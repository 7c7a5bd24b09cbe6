#include <algorithm>
#include <cstdio>
#include <print>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/infer_inputs.h"
#include "cli/infer_report.h"
#include "cli/subject.h"
#include "client/client.h"
#include "server/local_model.h"

namespace portico::cli {
namespace {

constexpr std::size_t default_top = 5;

/// A classifier is a model with labels on just one of the outputs that are asked for.
auto choose_top(const InferCommand& command, const client::ModelMetadata& metadata) -> std::optional<client::Top> {
  if (command.top) return *command.top == 0 ? std::nullopt : std::optional{client::Top{*command.top, command.output}};
  const auto is_ranked = [&](const client::TensorMetadata& output) {
    return output.label_count > 0 && command.output.value_or(output.name) == output.name;
  };
  if (std::ranges::count_if(metadata.outputs, is_ranked) != 1) return std::nullopt;
  const auto output = std::ranges::find_if(metadata.outputs, is_ranked);
  return client::Top{std::min(default_top, output->label_count), output->name};
}

auto send_tensors(client::Client& model, const InferCommand& command, const std::optional<client::Top>& top,
                  std::vector<NamedTensor> inputs) -> Result<client::Body> {
  const client::Request request{std::move(inputs), top ? std::nullopt : command.output, !top && !command.json};
  return model.infer(client::encode_request(request), top);
}

auto send_written(client::Client& model, const InferCommand& command, std::optional<client::Top> top,
                  std::string request) -> Result<client::Body> {
  const auto chooses_outputs = client::chooses_outputs(request);
  if (!chooses_outputs) return Failure{chooses_outputs.error().within(quote(command.inputs.front()))};
  if (command.output) {
    PORTICO_ASSIGN(request, client::with_output(request, *command.output));
  } else if (*chooses_outputs && !command.top) {
    top.reset();
  }
  const std::size_t size = request.size();
  return model.infer({std::move(request), size}, top);
}

/// The text to print.
auto call(const client::ModelUrl& url, const InferCommand& command) -> Result<std::string> {
  client::Client model{url, command.client};
  PORTICO_ASSIGN(const client::ModelMetadata metadata, model.metadata());
  PORTICO_ASSIGN(InferInputs inputs, read_inputs(command.inputs, metadata.inputs));
  const auto top = choose_top(command, metadata);
  PORTICO_ASSIGN(const client::Body body, inputs.request
                                              ? send_written(model, command, top, *std::move(inputs.request))
                                              : send_tensors(model, command, top, std::move(inputs.tensors)));
  if (command.json) return std::format("{}\n", body.json());
  PORTICO_ASSIGN(const client::Reply reply, client::decode_reply(body));
  return report(reply, inputs.row_names);
}

auto call_remote(const InferCommand& command) -> Result<std::string> {
  PORTICO_ASSIGN(const client::ModelUrl url, url_of_model(command.source, command.model));
  return call(url, command);
}

auto call_local(const InferCommand& command) -> Result<std::string> {
  PORTICO_ASSIGN(const LocalModel model, LocalModel::open(command.source, command.model, command.server));
  PORTICO_ASSIGN(const LocalModel::Served served, model.serve());
  for (const std::string& note : served.version->spec.notes) std::println(stderr, "warning: {}", escape_controls(note));
  return call({served.address.host, served.address.port, model.name()}, command);
}

}  // namespace

auto run(const InferCommand& command) -> int {
  const auto text = names_server(command.source) ? call_remote(command) : call_local(command);
  if (!text) {
    std::println(stderr, "error: {}", escape_controls(text.error().message));
    return 1;
  }
  std::print("{}", *text);
  return 0;
}

}  // namespace portico::cli
