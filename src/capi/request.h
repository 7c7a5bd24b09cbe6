#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backend/servable.h"
#include "portico/portico.h"

struct portico_request {
  /// Not yet a `Tensor`, since the host may still be filling it.
  struct Input {
    std::string name;
    portico::DType type;
    portico::Shape shape;
    portico::SharedBytes data;
  };

  struct Buffer {
    std::string name;
    portico::MutableBytes bytes;
  };

  std::string model;
  std::string version;
  std::vector<Input> inputs;
  std::vector<std::string> selected;
  std::vector<Buffer> buffers;
  std::vector<portico::Parameter> parameters;
  std::uint64_t priority = 0;
  std::optional<std::chrono::duration<double>> timeout;

  /// What it says now, but for its outputs. The result does not depend on this object, only on the host's data.
  auto snapshot() const -> portico::Result<portico::Request>;
};
