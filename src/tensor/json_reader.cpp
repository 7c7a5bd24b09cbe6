#include "tensor/json_reader.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "tensor/json_element_reader.h"
#include "tensor/strings.h"

namespace portico::json {
namespace {

using simdjson::ondemand::json_type;

static_assert(Buffer::padding >= simdjson::SIMDJSON_PADDING);

/// A parser's memory is several times its largest document, so a thread keeps only a modest one.
constexpr std::size_t largest_kept_document = 8UZ << 20;

auto check_depth(Value& value) -> Result<void> {
  if (value.current_depth() <= max_depth) return {};
  return invalid("the JSON nests deeper than the limit of {} levels", max_depth);
}

/// Visits the elements of flat or nested arrays with `read(value, index)`, and checks them against a shape.
template <class Read>
class ElementWalk {
 public:
  ElementWalk(ShapeView shape, Read read, DType type)
      : shape_{shape}, count_{element_count(shape)}, read_{std::move(read)}, type_{type} {}

  auto run(Value& data) -> Result<void> {
    if (is_a(data, json_type::array)) {
      PORTICO_TRY(walk(data));
    } else if (!take(data)) {
      return refuse(data);
    }
    if (next_ == count_) return {};
    return invalid("data has {} elements, expected {} for shape {}", next_, count_, describe(shape_));
  }

 private:
  auto take(Value& value) -> bool {
    if (next_ >= count_ || !read_(value, next_)) [[unlikely]]
      return false;
    ++next_;
    return true;
  }

  auto walk(Value& array) -> Result<void> {
    PORTICO_TRY(check_depth(array));
    for (Value value : array.get_array()) {
      if (take(value)) continue;
      if (is_a(value, json_type::array)) {
        const std::size_t first = next_;
        PORTICO_TRY(walk(value));
        PORTICO_TRY(check_nesting(first));
      } else if (next_ >= count_) {
        ++next_;  // Counted for the message.
      } else {
        return refuse(value);
      }
    }
    return {};
  }

  /// An inner array must be a whole row, plane or larger block: otherwise the client's axes are not the shape's.
  auto check_nesting(std::size_t first) const -> Result<void> {
    const std::size_t size = next_ - first;
    if (count_ == 0 || next_ > count_) return {};
    std::size_t block = 1;
    for (auto axis = shape_.rbegin(); block < size && axis != shape_.rend(); ++axis) block *= *axis;
    if (block == size && first % block == 0) return {};
    return invalid("data has an inner array of {} elements at element {}, which does not fit shape {}", size, first,
                   describe(shape_));
  }

  auto refuse(Value& value) const -> Failure {
    if (next_ >= count_) return unexpected(value, "data", "an empty array");
    return unexpected(value, std::format("element {}", next_), expected_element(type_));
  }

  ShapeView shape_;
  std::size_t count_;
  std::size_t next_ = 0;
  Read read_;
  DType type_;
};

auto read_strings(Value& data, Shape shape, Lease& lease) -> Result<Tensor> {
  StringTensorBuilder strings;
  const auto read = [&](Value& value, std::size_t) { return read_element(value, strings); };
  PORTICO_TRY((ElementWalk{shape, read, DType::bytes}.run(data)));
  Tensor tensor = std::move(strings).finish(std::move(shape));
  PORTICO_TRY(lease.grow(tensor.data.view.size()));
  return tensor;
}

template <class T>
auto read_numbers(Value& data, DType type, Shape shape, Lease& lease) -> Result<Tensor> {
  const std::size_t size = element_count(shape) * sizeof(T);
  PORTICO_TRY(lease.grow(size));
  Buffer buffer = Buffer::allocate(size);
  const auto read = [elements = buffer.as<T>()](Value& value, std::size_t index) {
    return read_element(value, elements[index]);
  };
  PORTICO_TRY((ElementWalk{shape, read, type}.run(data)));
  return Tensor{type, std::move(shape), std::move(buffer).freeze()};
}

auto read_root(simdjson::ondemand::parser& parser, Bytes text, const std::function<Result<void>(Object&)>& read)
    -> Result<void> {
  try {
    simdjson::ondemand::document document = parser.iterate(simdjson::padded_string_view{
        std::to_address(as_text(text).begin()), text.size(), text.size() + Buffer::padding});
    if (document.type() != json_type::object) {
      return invalid("the body is {}, expected a JSON object", quote(as_text(text).substr(0, 40)));
    }
    Object root = document.get_object();
    PORTICO_TRY(read(root));
    if (!document.at_end()) return invalid("the body is not valid JSON: more follows its closing brace");
    return {};
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::INCOMPLETE_ARRAY_OR_OBJECT)
      return invalid("the body is not valid JSON: it is cut short, or more follows its closing brace");
    return invalid("the body is not valid JSON: {}", error.what());
  }
}

}  // namespace

auto read_document(Bytes text, const std::function<Result<void>(Object&)>& read) -> Result<void> {
  // In a document that is cut short, simdjson takes the byte after it for a token, and a comma leads it out of bounds.
  if (*std::to_address(text.end()) != std::byte{}) return read_document(Buffer::copy_of(text).view, read);

  thread_local simdjson::ondemand::parser kept;
  if (text.size() <= largest_kept_document) return read_root(kept, text, read);
  simdjson::ondemand::parser parser;
  return read_root(parser, text, read);
}

auto unexpected(Value& value, std::string_view what, std::string_view expected) -> Failure {
  const std::string_view token = token_of(value);
  if (token.starts_with('{')) return invalid("{} is an object, expected {}", what, expected);
  if (token.starts_with('[')) return invalid("{} is an array, expected {}", what, expected);
  if (token.starts_with('"') && token.size() >= 2) {
    return invalid("{} is the string {}, expected {}", what, quote(token.substr(1, token.size() - 2)), expected);
  }
  return invalid("{} is {}, expected {}", what, quote(token), expected);
}

auto read_object(Value& value, std::string_view what) -> Result<Object> {
  if (!is_a(value, json_type::object)) return unexpected(value, what, "an object");
  return value.get_object().value();
}

auto read_array(Value& value, std::string_view what) -> Result<Array> {
  if (!is_a(value, json_type::array)) return unexpected(value, what, "an array");
  return value.get_array().value();
}

auto read_string(Value& value, std::string_view what) -> Result<std::string_view> {
  if (!is_a(value, json_type::string)) return unexpected(value, what, "a string");
  return value.get_string().value();
}

auto read_shape(Value& value) -> Result<Shape> {
  PORTICO_ASSIGN(Array sizes, read_array(value, "shape"));
  Shape shape;
  for (Value size : sizes) {
    if (shape.size() == max_rank) return invalid("the shape has more dimensions than the limit of {}", max_rank);
    if (!read_element(size, shape.emplace_back())) return unexpected(size, "a size in shape", "a 64-bit integer");
  }
  return shape;
}

auto find_string(Object& object, std::string_view key) -> std::optional<std::string_view> {
  std::string_view text;
  if (object.reset().error() != simdjson::SUCCESS || object.find_field(key).get(text) != simdjson::SUCCESS) {
    return std::nullopt;
  }
  return text;
}

auto skip(Value& value) -> Result<void> {
  if (is_a(value, json_type::object)) {
    PORTICO_TRY(check_depth(value));
    for (simdjson::ondemand::field field : value.get_object()) PORTICO_TRY(skip(field.value()));
  } else if (is_a(value, json_type::array)) {
    PORTICO_TRY(check_depth(value));
    for (Value element : value.get_array()) PORTICO_TRY(skip(element));
  } else if (is_a(value, json_type::string)) {
    value.get_raw_json_string().value();
  } else if (double number = 0; !read_element(value, number)) {
    const std::string_view token = token_of(value);
    if (token != "true" && token != "false" && token != "null") return unexpected(value, "a value", "valid JSON");
  }
  return {};
}

auto read_tensor(Value& data, DType type, Shape shape, std::size_t text_size, Lease& lease) -> Result<Tensor> {
  PORTICO_ASSIGN(const std::size_t count, checked_element_count(shape));
  if (count > text_size / 2) {
    const std::size_t given = is_a(data, json_type::array) ? data.count_elements().value() : 1;
    return invalid("data has {} entries, expected {} elements for shape {}", given, count, describe(shape));
  }
  if (type == DType::bytes) return read_strings(data, std::move(shape), lease);
  return visit_fixed_width(
      type, [&]<class T>(std::type_identity<T>) { return read_numbers<T>(data, type, std::move(shape), lease); });
}

}  // namespace portico::json
