#pragma once

// Files in protobuf's text format.

#include <filesystem>
#include <string>
#include <string_view>

#include <google/protobuf/text_format.h>

#include "base/result.h"

namespace portico {

/// `file` is only named in errors, and `example` shows some well-formed settings in those about syntax. The message's
/// type must not contain itself.
auto parse_text_proto(const std::filesystem::path& file, const std::string& text, std::string_view example,
                      google::protobuf::Message& message, google::protobuf::TextFormat::ParseInfoTree* lines = nullptr)
    -> Result<void>;

}  // namespace portico
