#include "client/json_text.h"

#include <format>
#include <string>
#include <vector>

#include "client/json_document.h"

namespace portico::client {
namespace {

struct Layout {
  std::vector<std::int64_t> shape;
  bool has_strings = false;
};

auto measure(json::Value value, std::size_t rank) -> Result<Layout> {
  const std::string_view token = value.raw_json_token();
  if (!token.starts_with('[')) return Layout{.has_strings = token.starts_with('"') || token.starts_with('{')};
  if (rank == max_rank) return invalid("the array has more dimensions than the limit of {}", max_rank);

  Layout layout;
  std::int64_t count = 0;
  for (json::Value element : value.get_array()) {
    PORTICO_ASSIGN(const Layout inner, measure(element, rank + 1));
    if (count++ == 0) layout = inner;
    if (inner.shape != layout.shape) {
      return invalid("the array is ragged: it has entries of shapes {} and {}", describe(layout.shape),
                     describe(inner.shape));
    }
  }
  layout.shape.insert(layout.shape.begin(), count);
  return layout;
}

}  // namespace

auto read_json_tensor(std::string_view text, DType type) -> Result<Tensor> {
  const std::string document = std::format(R"({{"data":{}}})", text);  // The reader takes only objects.
  Tensor tensor;
  PORTICO_TRY(read_json_object(document, [&](json::Object& root) -> Result<void> {
    if (root.count_fields() != 1UZ) return invalid("more follows the array");
    PORTICO_ASSIGN(const Layout layout, measure(root["data"], 0));
    root.reset().value();
    for (auto field : root) {
      PORTICO_ASSIGN(tensor, read_json_data(field.value(), layout.has_strings ? DType::bytes : type,
                                            Shape(layout.shape.begin(), layout.shape.end()), document.size()));
    }
    return {};
  }));
  return tensor;
}

}  // namespace portico::client
