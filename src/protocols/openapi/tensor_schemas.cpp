#include "protocols/openapi/tensor_schemas.h"

#include <concepts>
#include <format>
#include <limits>
#include <string>
#include <utility>

#include "base/text.h"

namespace portico::openapi {
namespace {

auto element_schema(const TensorSpec& tensor, Side side) -> object {
  if (tensor.any_type) return {};
  if (tensor.type == DType::bytes) return named_schema("Bytes");
  if (is_floating(tensor.type)) return side == Side::reply ? named_schema("Float") : object{{"type", "number"}};
  return visit_fixed_width(tensor.type, []<class T>(std::type_identity<T>) -> object {
    if constexpr (std::integral<T> && !std::same_as<T, bool>) {
      using Limits = std::numeric_limits<T>;
      return {{"type", "integer"}, {"minimum", +Limits::min()}, {"maximum", +Limits::max()}};
    } else {
      return {{"type", "boolean"}};
    }
  });
}

auto size_schema(SizeRange range) -> object {
  if (range.is_fixed()) return {{"type", "integer"}, {"const", range.least}};
  object schema{{"type", "integer"}, {"minimum", range.least}};
  if (range.most != SizeRange::unbounded) schema["maximum"] = range.most;
  return schema;
}

auto shape_schema(const TensorSpec& tensor, Side side) -> object {
  if (!tensor.shape) return list_of(size_schema({}), {0, max_rank});
  const std::int64_t rank = std::ssize(*tensor.shape);
  object schema = list_of(size_schema({}), {rank, rank});
  schema["description"] = describe_shape(tensor);
  if (rank == 0 || side == Side::reply) return schema;  // Schemathesis cannot check a reply against "prefixItems".
  array sizes;
  for (std::int64_t axis = 0; axis < rank; ++axis) sizes.push_back(size_schema(tensor.range_of(axis)));
  schema["prefixItems"] = std::move(sizes);
  return schema;
}

/// Exact if every size is fixed.
auto count_of(const TensorSpec& tensor) -> SizeRange {
  if (!tensor.shape) return {};
  const auto count = checked_element_count(*tensor.shape);
  return count ? SizeRange{static_cast<std::int64_t>(*count), static_cast<std::int64_t>(*count)} : SizeRange{};
}

auto datatype_schema(const TensorSpec& tensor) -> object {
  if (tensor.any_type) return named_schema("Datatype");
  return {{"type", "string"}, {"const", name_of(tensor.type)}};
}

auto entry_schema(const TensorSpec& tensor, std::string_view description, Side side) -> object {
  object schema = object_of({{"name", object{{"type", "string"}, {"const", as_utf8(tensor.name)}}},
                             {"datatype", datatype_schema(tensor)},
                             {"shape", shape_schema(tensor, side)},
                             {"data", list_of(element_schema(tensor, side), count_of(tensor))}},
                            {"name", "datatype", "shape", "data"});
  schema["title"] = as_utf8(tensor.name);
  schema["description"] = description;
  return schema;
}

/// The pictures or texts that an input takes in place of its numbers.
auto encoded_form(const TensorSpec& input) -> TensorSpec {
  return {.name = input.name, .type = DType::bytes, .shape = Shape{any_size}};
}

auto description_of(const TensorSpec& tensor) -> std::string {
  return describe(tensor) + (tensor.optional ? ", optional" : "");
}

auto description_of(Encoded encoded) -> std::string_view {
  return encoded == Encoded::images ? "JPEG, PNG, WebP or BMP files, one for each row" : "Texts, one for each row";
}

auto nested_elements(const TensorSpec& tensor, std::size_t skipped, std::string_view description, Side side) -> object {
  object schema;  // With no rank, anything goes.
  if (tensor.shape) {
    schema = element_schema(tensor, side);
    for (std::size_t axis = tensor.shape->size(); axis > skipped; --axis) {
      schema = list_of(std::move(schema), tensor.range_of(axis - 1));
    }
  }
  schema["description"] = description;
  return schema;
}

}  // namespace

auto named_schema(std::string_view name) -> object { return {{"$ref", std::format("#/components/schemas/{}", name)}}; }

auto object_of(object properties, array required) -> object {
  object schema{{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  return schema;
}

auto list_of(object items, SizeRange count) -> object {
  object schema{{"type", "array"}, {"items", std::move(items)}};
  if (count.least > 0) schema["minItems"] = count.least;
  if (count.most != SizeRange::unbounded) schema["maxItems"] = count.most;
  return schema;
}

auto any_of(array schemas) -> object {
  if (schemas.size() == 1) return std::move(schemas.front().get_object());
  return {{"anyOf", std::move(schemas)}};
}

auto entries_schema(std::span<const TensorSpec> tensors, SizeRange count, Side side) -> object {
  array forms;
  for (const TensorSpec& tensor : tensors) {
    forms.push_back(entry_schema(tensor, description_of(tensor), side));
    if (tensor.also_takes == Encoded::nothing) continue;
    forms.push_back(entry_schema(encoded_form(tensor), description_of(tensor.also_takes), side));
  }
  return list_of(forms.empty() ? object{} : any_of(std::move(forms)), count);
}

auto nested_schema(const TensorSpec& tensor, std::size_t skipped, Side side) -> object {
  array forms;
  forms.push_back(nested_elements(tensor, skipped, description_of(tensor), side));
  if (tensor.also_takes != Encoded::nothing) {
    forms.push_back(nested_elements(encoded_form(tensor), skipped, description_of(tensor.also_takes), side));
  }
  return any_of(std::move(forms));
}

}  // namespace portico::openapi
