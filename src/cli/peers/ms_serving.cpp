// The command line of the server that came with MindSpore in 2020.

#include <cstdint>
#include <filesystem>
#include <format>
#include <optional>
#include <utility>

#include "base/version.h"
#include "cli/access_flags.h"
#include "cli/peers/peers.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"
#include "repository/mindspore/dvpp.h"
#include "repository/model_entry.h"

namespace portico::cli {
namespace {

struct Flags {
  ServeCommand command{.server = {.predicts_on_any_path = true}};
  std::filesystem::path folder;
  std::string file;
  std::string host = "0.0.0.0";
  std::uint16_t grpc_port = 5500;
  std::uint16_t rest_port = 5501;
  std::optional<unsigned> device_id;
  std::optional<std::string> image;
};

void add_peer_flags(CLI::App& app, Flags& flags) {
  app.add_option("--model_path", flags.folder, "The model's folder")->type_name("FOLDER")->required();
  app.add_option("--model_name", flags.file, "The model's file in that folder")->type_name("FILE")->required();
  const auto is_port = CLI::Range{0, 65535}.description("");
  app.add_option("--port", flags.grpc_port, "For gRPC [5500]")->type_name("PORT")->check(is_port);
  app.add_option("--rest_api_port", flags.rest_port, "For REST [5501]")->type_name("PORT")->check(is_port);
  app.add_option("--device_id", flags.device_id, "No effect")->type_name("N");
}

/// The preset comes before the model's DVPP config, which then adds its size and crop.
auto entry_of(const std::filesystem::path& file, const std::optional<std::string>& preset) -> Result<ModelEntry> {
  ModelEntry entry = entry_of_file(file);
  entry.name = file.stem();
  if (preset) {
    PORTICO_ASSIGN(ImageSettings image, image_preset(*preset));
    entry = with_amendment(std::move(entry), [image = std::move(image)](ModelSpec& spec) -> Result<void> {
      spec.forced_image = image;
      return {};
    });
  }
  return mindspore::with_dvpp_config(std::move(entry));
}

auto complete(Flags& flags) -> Result<void> {
  if (flags.grpc_port == flags.rest_port && flags.grpc_port != 0) {
    return invalid("--port and --rest_api_port must differ");
  }
  ServeCommand& command = flags.command;
  PORTICO_ASSIGN(ModelEntry entry, entry_of(flags.folder / flags.file, flags.image));
  command.server.sources.push_back({.list = [entry = std::move(entry)] { return std::vector{entry}; }});
  command.listeners = {{flags.host, flags.rest_port, transport::Protocols::http},
                       {flags.host, flags.grpc_port, transport::Protocols::grpc}};
  if (flags.device_id) command.notes.emplace_back("--device_id has no effect: it names an Ascend device; see --device");
  return {};
}

}  // namespace

auto parse_ms_serving(std::string_view program, std::span<const std::string> arguments) -> ParsedServe {
  Flags flags;
  CLI::App app{"Serves one model with the flags and defaults of MindSpore's 2020 server.", std::string{program}};
  app.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
  app.add_option("--host", flags.host, "The address to listen on [0.0.0.0]")->type_name("HOST");
  app.add_option("--image", flags.image, "How pictures are scaled: raw, unit, imagenet or yolo")->type_name("PRESET");
  add_log_format_flags(app, flags.command.log);
  add_hardware_flags(app, flags.command.server);
  add_access_flags(app, flags.command.server);
  add_limit_flags(app, flags.command.server);
  add_port_flags(app, flags.command);

  app.option_defaults()->group(peer_flags)->take_last();
  add_peer_flags(app, flags);
  PORTICO_TRY(parse_flags(app, arguments));

  // Only now, since variables may have filled some flags.
  if (const auto completed = complete(flags); !completed) {
    app.exit(CLI::ValidationError{completed.error().message});
    return std::unexpected{usage_error};
  }
  return std::move(flags.command);
}

}  // namespace portico::cli
