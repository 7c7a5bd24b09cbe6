#include "capi/ovms/status.h"

#include <new>

struct OVMS_Status_ {
  portico_code code;
  std::string details;
};

namespace portico::ovms_api {
namespace {

/// Shared, since there may be no memory for another. Its text is short enough to need none either.
auto out_of_memory() -> OVMS_Status* {
  static OVMS_Status status{PORTICO_OUT_OF_MEMORY, "out of memory"};
  return &status;
}

}  // namespace

auto quote(std::string_view text) -> std::string {
  const std::string escaped = std::format("{:?}", text);
  return '\'' + escaped.substr(1, escaped.size() - 2) + '\'';
}

void check(portico_error* error) {
  const Owned<portico_error, portico_error_free> owned{error};
  if (error) throw Refusal{portico_error_code(error), portico_error_message(error)};
}

auto status_of(const std::exception& exception) noexcept -> OVMS_Status* try {
  if (dynamic_cast<const std::bad_alloc*>(&exception)) return out_of_memory();
  const auto* refusal = dynamic_cast<const Refusal*>(&exception);
  return new OVMS_Status{refusal ? refusal->code : PORTICO_INTERNAL, exception.what()};
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

}  // namespace portico::ovms_api

using namespace portico::ovms_api;

auto OVMS_StatusCode(OVMS_Status* status, uint32_t* code) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(code) = OVMS_REQUIRED(status)->code; });
}

auto OVMS_StatusDetails(OVMS_Status* status, const char** details) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(details) = OVMS_REQUIRED(status)->details.c_str(); });
}

void OVMS_StatusDelete(OVMS_Status* status) {
  if (status != out_of_memory()) delete status;
}
