#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "tensor/tensor.h"

namespace portico::json {

/// Appends the elements as a flat array. Every number reads back to the same bits, also by way of a double.
/// Non-finite ones are the bare words NaN, Infinity and -Infinity; bytes that are not UTF-8 are `{"b64": ...}`.
void append_elements(std::string& json, const Tensor& tensor);

void append_number(std::string& json, float number);
void append_number(std::string& json, double number);

void append_shape(std::string& json, ShapeView shape);

}  // namespace portico::json
