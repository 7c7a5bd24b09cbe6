#include "engines/openvino/tflite_signature.h"

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <boost/endian/conversion.hpp>

#include "base/text.h"

namespace portico::vino {
namespace {

// Positions of fields in TFLite's tables.
constexpr int model_subgraphs = 2;
constexpr int model_signatures = 7;
constexpr int subgraph_tensors = 0;
constexpr int tensor_name = 3;
constexpr int signature_inputs = 0;
constexpr int signature_outputs = 1;
constexpr int signature_key = 2;
constexpr int signature_subgraph = 4;
constexpr int alias_name = 0;
constexpr int alias_tensor = 1;

/// Reads a FlatBuffer, whose tables and vectors go by their positions; 0 stands for one that is absent.
/// A read out of bounds gives zeros and marks the buffer as damaged.
class FlatBuffer {
 public:
  explicit FlatBuffer(Bytes bytes) : bytes_{bytes} {}

  auto damaged() const -> bool { return damaged_; }
  auto root() -> std::size_t { return load<std::uint32_t>(0); }

  auto number(std::size_t table, int field) -> std::size_t { return load_if_present(locate(table, field)); }
  auto child(std::size_t table, int field) -> std::size_t { return follow(locate(table, field)); }

  auto text(std::size_t table, int field) -> std::string {
    const std::size_t string = child(table, field);
    return std::string{as_text(part(string + 4, load_if_present(string)))};
  }

  /// Of a vector of tables.
  auto length(std::size_t vector) -> std::size_t { return part(vector + 4, 4 * load_if_present(vector)).size() / 4; }

  auto element(std::size_t vector, std::size_t index) -> std::size_t {
    damaged_ |= index >= length(vector);
    return damaged_ ? 0 : follow(vector + 4 + 4 * index);
  }

 private:
  auto part(std::size_t at, std::size_t size) -> Bytes {
    damaged_ |= at > bytes_.size() || size > bytes_.size() - at;
    return damaged_ ? Bytes{} : bytes_.subspan(at, size);
  }

  template <class T>
  auto load(std::size_t at) -> T {
    const auto* data = reinterpret_cast<const unsigned char*>(part(at, sizeof(T)).data());
    return damaged_ ? 0 : boost::endian::endian_load<T, sizeof(T), boost::endian::order::little>(data);
  }

  auto load_if_present(std::size_t at) -> std::size_t { return at == 0 ? 0 : load<std::uint32_t>(at); }
  auto follow(std::size_t at) -> std::size_t { return at + load_if_present(at); }

  auto locate(std::size_t table, int field) -> std::size_t {
    const std::size_t layout = table - load<std::int32_t>(table);
    const std::size_t entry = 4 + 2 * field;
    const std::size_t offset = entry < load<std::uint16_t>(layout) ? load<std::uint16_t>(layout + entry) : 0;
    return offset == 0 ? 0 : table + offset;
  }

  Bytes bytes_;
  bool damaged_ = false;
};

auto read_aliases(FlatBuffer& file, std::size_t aliases, std::size_t tensors) -> TfliteSignature::AliasesByTensor {
  TfliteSignature::AliasesByTensor found;
  for (std::size_t index = 0; index < file.length(aliases); ++index) {
    const std::size_t alias = file.element(aliases, index);
    const std::size_t tensor = file.element(tensors, file.number(alias, alias_tensor));
    found.emplace(file.text(tensor, tensor_name), file.text(alias, alias_name));
  }
  return found;
}

/// The signature's table, or 0.
auto find_signature(FlatBuffer& file, std::size_t signatures, std::string_view key) -> std::size_t {
  std::size_t found = 0;
  for (std::size_t index = 0; index < file.length(signatures); ++index) {
    const std::size_t signature = file.element(signatures, index);
    if (file.text(signature, signature_key) == (key.empty() ? "serving_default" : key)) return signature;
    if (key.empty() && file.number(signature, signature_subgraph) == 0) found = signature;
  }
  return found;
}

}  // namespace

auto read_tflite_signature(Bytes file, std::string_view key) -> Result<TfliteSignature> {
  if (file.size() < 8 || as_text(file.subspan(4, 4)) != "TFL3") return invalid("the file is not a TFLite model");

  FlatBuffer buffer{file};
  const std::size_t model = buffer.root();
  const std::size_t signatures = buffer.child(model, model_signatures);
  const std::size_t chosen = find_signature(buffer, signatures, key);

  TfliteSignature found{.subgraph = chosen == 0 ? 0 : buffer.number(chosen, signature_subgraph)};
  const std::size_t subgraph = buffer.element(buffer.child(model, model_subgraphs), found.subgraph);
  const std::size_t tensors = buffer.child(subgraph, subgraph_tensors);
  for (std::size_t index = 0; index < buffer.length(signatures); ++index) {
    const std::size_t signature = buffer.element(signatures, index);
    if (signature != chosen) {
      found.other_keys.push_back(buffer.text(signature, signature_key));
      continue;
    }
    found.key = buffer.text(signature, signature_key);
    found.inputs = read_aliases(buffer, buffer.child(signature, signature_inputs), tensors);
    found.outputs = read_aliases(buffer, buffer.child(signature, signature_outputs), tensors);
  }
  if (buffer.damaged()) return invalid("the TFLite file is damaged or cut short; export or fetch it again");
  if (!key.empty() && chosen == 0) return invalid("the file has no signature {}", quote(key));
  return found;
}

auto with_subgraph_first(Bytes file, const TfliteSignature& signature) -> std::string {
  FlatBuffer buffer{file};
  const std::size_t subgraphs = buffer.child(buffer.root(), model_subgraphs);
  std::string copy{as_text(file)};
  // An element is the distance from itself to its table.
  const auto point = [&](std::size_t element, std::size_t at_subgraph) {
    const std::size_t place = subgraphs + 4 + 4 * element;
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(&copy[place]),
                                    static_cast<std::uint32_t>(buffer.element(subgraphs, at_subgraph) - place));
  };
  point(0, signature.subgraph);
  point(signature.subgraph, 0);
  return copy;
}

}  // namespace portico::vino
