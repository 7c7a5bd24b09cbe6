#pragma once

#include <filesystem>
#include <memory>

#include <openvino/runtime/core.hpp>

#include "backend/load_options.h"
#include "engines/openvino/cache/entry_folder.h"
#include "engines/openvino/program.h"

namespace portico::vino {

/// Keeps models on disk as they were compiled for the CPU. Whatever goes wrong with that is logged, and costs only
/// time. Callable from any thread.
///
/// OpenVINO's own cache has no checksum and no bound, and a model that it has mapped changes with the file.
class CompileCache {
 public:
  explicit CompileCache(std::filesystem::path folder);

  /// A program made from the model's entry, or else one that stores that entry as it first compiles.
  auto program_for(const ov::Core& core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options) const
      -> std::shared_ptr<Program>;

 private:
  EntryFolder entries_;
};

}  // namespace portico::vino
