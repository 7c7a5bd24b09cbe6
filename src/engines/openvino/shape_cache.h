#pragma once

// Serving a model whose inputs take whatever sizes each request has.

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "backend/replica.h"
#include "base/result.h"
#include "tensor/shape.h"

namespace portico::vino {

/// Makes replicas of one compiled model, and compiles it if need be. Callable from any thread, and never throws.
using MakeReplica = std::function<Result<std::unique_ptr<Replica>>()>;

using InputShapes = std::vector<Shape>;

struct ShapeCacheSettings {
  /// Takes any shapes with no compiling, but more slowly. Empty if the model cannot be compiled so.
  MakeReplica general;

  /// Fails if the model cannot take these shapes. It leaves compiling to its result. Callable from any thread.
  std::function<Result<MakeReplica>(const InputShapes&)> specialise;

  std::size_t capacity = 0;   ///< Shapes kept compiled, each with its own copy of the weights.
  unsigned most_waiting = 1;  ///< For new shapes to compile, without a general model. Others are told to try again.
};

/// Runs that the general model must answer before their shapes are worth compiling.
inline constexpr std::size_t runs_before_compiling = 32;

/// No shapes reach the general model until `specialise` has accepted them. It answers while frequent ones are compiled
/// on another thread. Without it, those who bring new shapes wait for them to compile, but nobody else does.
auto cache_shapes(ShapeCacheSettings settings) -> MakeReplica;

}  // namespace portico::vino
