#pragma once

// Image settings from the files that Hugging Face's libraries save with a model. An error says what cannot be matched.

#include <optional>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/result.h"
#include "media/image_settings.h"

namespace portico {

/// From a preprocessor_config.json. Nothing if it is not for images.
/// `model_type`, from config.json, settles the processor's class if the file names none.
auto image_from_processor(const boost::json::value& file, std::string_view model_type)
    -> std::optional<Result<ImageSettings>>;

/// From a config.json. Nothing if it is not timm's.
auto image_from_timm(const boost::json::value& file) -> std::optional<Result<ImageSettings>>;

}  // namespace portico
