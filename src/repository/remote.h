#pragma once

// Sources that are not on this machine. A reader only ever reads their copies, which `pull` makes.

#include <filesystem>
#include <string>
#include <string_view>

#include "rollout/source.h"

namespace portico::remote {

/// `hf:ORG/NAME[@REVISION][/FILE]`.
auto is_on_hub(std::string_view source) -> bool;

/// `SCHEME://PATH`.
auto is_url(std::string_view source) -> bool;

/// The one spelling of each address: with no last slash, and with `hf:` for `hf://`.
auto normal(std::string_view address) -> std::string;

/// A hub model's NAME, or the last part of a URL. It can always name a folder.
auto name_of(std::string_view address) -> std::string;

/// Where its copy is, or will be, in the cache. Later releases must find the same folder.
auto folder_of(std::string_view address) -> std::filesystem::path;

/// For a source whose entries may each be remote.
auto with_remote_entries(Source source) -> Source;

}  // namespace portico::remote
