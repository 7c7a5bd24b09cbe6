#include "engines/openvino/cache/compile_cache.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <ranges>
#include <sstream>
#include <string>
#include <utility>

#include <openvino/core/version.hpp>

#include "backend/graph_review.h"
#include "base/log.h"
#include "base/resources.h"
#include "base/version.h"
#include "engines/openvino/cache/digest.h"
#include "engines/openvino/cache/fingerprint.h"
#include "engines/openvino/compile.h"
#include "engines/openvino/errors.h"

namespace portico::vino {
namespace {

constexpr std::size_t most_folder_bytes = 4UZ << 30;

/// An entry saves time for each node, and costs time for each byte. As it is read or written, it is also in memory
/// beside the graph.
auto is_worth_keeping(const ov::Model& model) -> bool {
  constexpr std::size_t fewest_nodes = 100;
  constexpr std::size_t most_bytes_per_node = 300UZ << 10;
  const std::size_t nodes = model.get_ordered_ops().size();
  return nodes >= fewest_nodes && model.get_graph_size() <= std::min(nodes * most_bytes_per_node, usable_memory() / 8);
}

/// Other properties act only on compiling, or make an export refer to the model's files.
auto suits_importing(const LoadOptions& options) -> bool {
  constexpr std::string_view harmless =
      "ENABLE_CPU_PINNING ENABLE_HYPER_THREADING EXECUTION_MODE_HINT INFERENCE_NUM_THREADS INFERENCE_PRECISION_HINT "
      "NUM_STREAMS PERFORMANCE_HINT PERFORMANCE_HINT_NUM_REQUESTS SCHEDULING_CORE_TYPE";
  return runs_on_cpu(options) && std::ranges::all_of(std::views::keys(options.properties),
                                                     [&](const std::string& name) { return lists(harmless, name); });
}

auto cpu_features() -> std::optional<std::string> {
  std::ifstream facts{"/proc/cpuinfo"};
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) return line;
  }
  return std::nullopt;
}

/// Covers all that a compiled model depends on. There is none for a model that is not to be kept.
auto key_of(const ov::Core& core, const ov::Model& model, const LoadOptions& options) -> std::optional<std::string> {
  if (!suits_importing(options) || !is_worth_keeping(model)) return std::nullopt;
  const auto features = cpu_features();
  const auto graph = fingerprint_of(model);
  if (!features || !graph) return std::nullopt;

  Digest key;
  key.add(*graph).add(program_version()).add(ov::get_openvino_version().buildNumber);
  key.add(*features).add(core.get_property("CPU", ov::device::full_name));
  key.add(std::to_string(std::get<1>(core.get_property("CPU", ov::range_for_streams))));
  // These hide some of the CPU's features from OpenVINO.
  for (const char* name : {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "OV_CPU_MAX_ISA"}) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Portico sets none.
    key.add(value ? value : "");
  }
  for (const auto& [name, value] : cpu_properties(core, options)) key.add(name).add(value.as<std::string>());
  return key.finish();
}

/// Its compiled models take their weights from `entry`, so it has no need of the graph.
auto imported_program(const ov::Core& core, const SharedBytes& entry, const LoadOptions& options)
    -> std::shared_ptr<Program> {
  const ov::Tensor view{ov::element::u8, ov::Shape{entry.view.size()}, static_cast<const void*>(entry.view.data())};
  const ov::Tensor exported{view, std::const_pointer_cast<void>(entry.owner)};
  auto program = std::make_shared<Program>([=] { return import_for_cpu(core, exported, options); });
  std::ignore = program->compiled();  // So that it throws while the graph is still at hand.
  return program;
}

void store(const EntryFolder& entries, std::string_view key, ov::CompiledModel compiled) try {
  const auto stored = entries.store(key, [&] {
    std::ostringstream exported;
    exported.exceptions(std::ios::badbit | std::ios::failbit);
    compiled.export_model(exported);
    return std::move(exported).str();
  });
  if (!stored) log::info("a compiled model is not cached: {}", stored.error().message);
} catch (const std::exception& error) {
  log::info("a compiled model is not cached: {}", reason_of(error));
}

auto storing_once(Program::Compile compile, EntryFolder entries, std::string key) -> Program::Compile {
  return [compile = std::move(compile), entries = std::move(entries), key = std::move(key),
          is_stored = std::make_shared<std::atomic_flag>()] {
    auto compiled = compile();
    if (compiled && !is_stored->test_and_set()) store(entries, key, *compiled);
    return compiled;
  };
}

}  // namespace

CompileCache::CompileCache(std::filesystem::path folder) : entries_{std::move(folder), most_folder_bytes} {}

auto CompileCache::program_for(const ov::Core& core, const std::shared_ptr<ov::Model>& model,
                               const LoadOptions& options) const -> std::shared_ptr<Program> {
  Program::Compile compile = compiling(core, model, options);
  try {
    if (const auto key = key_of(core, *model, options)) {
      const auto entry = entries_.find(*key);
      if (entry && *entry) {
        auto program = imported_program(core, **entry, options);
        log::info("took a compiled model from the cache");
        return program;
      }
      if (!entry) log::warning("a cached model is compiled again: {}", entry.error().message);
      compile = storing_once(compile, entries_, *key);
    }
  } catch (const std::exception& error) {
    log::warning("a model is compiled without the cache: {}", reason_of(error));
  }
  return std::make_shared<Program>(std::move(compile));
}

}  // namespace portico::vino
