#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/signature.h"
#include "tensor/dtype.h"

namespace portico {

enum class Precision { fp32, bf16 };

constexpr auto name_of(Precision precision) -> std::string_view {
  return precision == Precision::fp32 ? "fp32" : "bf16";
}

/// The form that clients use, and the form that the graph does.
template <class T>
struct Conversion {
  T client;
  T model;

  auto operator==(const Conversion&) const -> bool = default;
};

/// How one input or output is to differ from the file's. An input's steps run in the order of these fields.
struct PortEdits {
  std::optional<std::vector<SizeRange>> shape;  ///< As clients send it.
  bool auto_shape = false;                      ///< It takes whatever sizes each request has.
  std::optional<Conversion<std::string>> layout;
  std::optional<Conversion<std::string>> color;  ///< "RGB", "BGR" and so on.
  std::optional<Conversion<DType>> type;
  std::vector<float> mean;   ///< Subtracted; one for all channels or one each.
  std::vector<float> scale;  ///< Divided by, likewise.

  auto operator==(const PortEdits&) const -> bool = default;
};

/// Changes to a graph as it loads. An engine refuses those that it cannot make.
struct GraphEdits {
  /// A tensor with several names goes by the one that the engine's library picks, not by the one that its author meant.
  bool library_names = false;

  /// From the file's names to those that clients, and all other settings, use.
  std::map<std::string, std::string> input_names;
  std::map<std::string, std::string> output_names;

  std::map<std::string, PortEdits> ports;  ///< By name. The empty name means the only input.
  std::optional<SizeRange> batch_size;     ///< Of every input.
  bool auto_batch_size = false;

  auto operator==(const GraphEdits&) const -> bool = default;
};

struct LoadOptions {
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  unsigned concurrency = 1;          ///< How many replicas may run at once.
  unsigned threads = 1;              ///< The cores that one run may use, counting the caller's.
  bool has_cores_to_itself = false;  ///< While a run lasts, so its threads need not sleep between operators.
  GraphEdits edits;
  std::map<std::string, std::string> properties;  ///< The engine's own settings, by its own names.
  std::string signature;                          ///< Empty for the file's default.
};

}  // namespace portico
