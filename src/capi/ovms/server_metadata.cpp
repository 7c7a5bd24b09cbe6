#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#include "capi/ovms/status.h"

struct OVMS_Metadata_ {
  struct Field {
    std::string_view pointer;
    std::string_view value;  ///< It needs no escaping.
  };

  std::array<Field, 3> fields{
      {{"/name", "portico"}, {"/version", portico_version()}, {"/ov_version", OPENVINO_VERSION}}};
};

using namespace portico::ovms_api;

namespace {

/// With `malloc`, since some programs give it to `free`.
void give(std::string_view text, const char** copy, std::size_t* size) {
  *copy = strndup(text.data(), text.size());
  if (!*copy) throw std::bad_alloc{};
  *size = text.size();
}

}  // namespace

auto OVMS_ApiVersion(uint32_t* major, uint32_t* minor) -> OVMS_Status* {
  return guarded([&] {
    *OVMS_REQUIRED(major) = OVMS_API_VERSION_MAJOR;
    *OVMS_REQUIRED(minor) = OVMS_API_VERSION_MINOR;
  });
}

auto OVMS_ServerMetadata(OVMS_Server* server, OVMS_Metadata** metadata) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(server);
    OVMS_REQUIRED(metadata);
    *metadata = new OVMS_Metadata;
  });
}

auto OVMS_SerializeMetadataToString(OVMS_Metadata* metadata, const char** json, size_t* size) -> OVMS_Status* {
  return guarded([&] {
    std::string text;
    for (const auto& [pointer, value] : OVMS_REQUIRED(metadata)->fields) {
      text += std::format(R"({}"{}":"{}")", text.empty() ? '{' : ',', pointer.substr(1), value);
    }
    give(text + '}', OVMS_REQUIRED(json), OVMS_REQUIRED(size));
  });
}

auto OVMS_MetadataFieldByPointer(OVMS_Metadata* metadata, const char* pointer, const char** value, size_t* size)
    -> OVMS_Status* {
  return guarded([&] {
    const auto& fields = OVMS_REQUIRED(metadata)->fields;
    const std::string_view wanted = OVMS_REQUIRED(pointer);
    const auto* field = std::ranges::find(fields, wanted, &OVMS_Metadata::Field::pointer);
    if (field == fields.end()) {
      refuse(PORTICO_NOT_FOUND, "there is no field {}; the fields are /name, /version and /ov_version", quote(wanted));
    }
    give(field->value, OVMS_REQUIRED(value), OVMS_REQUIRED(size));
  });
}

auto OVMS_ServerMetadataDelete(OVMS_Metadata* metadata) -> OVMS_Status* {
  return guarded([&] { delete OVMS_REQUIRED(metadata); });
}

void OVMS_StringFree(const char* text) { std::free(const_cast<char*>(text)); }
