#pragma once

#include "ovms.h"
#include "portico/portico.h"

namespace portico::ovms_api {

/// Refuses those that no model here can take.
auto native_type(OVMS_DataType type) -> portico_type;
auto ovms_type(portico_type type) -> OVMS_DataType;

}  // namespace portico::ovms_api
