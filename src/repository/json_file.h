#pragma once

#include <filesystem>
#include <string_view>

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include "base/result.h"

namespace portico {

auto read_json_object(const std::filesystem::path& path) -> Result<boost::json::object>;

/// Null if it is absent, or if `object` is not one.
auto member(const boost::json::value& object, std::string_view key) -> const boost::json::value&;

/// Empty unless it is a string.
auto text_of(const boost::json::value& value) -> std::string_view;

/// "'key' is VALUE; expected WHAT".
auto unexpected_member(const boost::json::value& object, std::string_view key, std::string_view what) -> Failure;

}  // namespace portico
