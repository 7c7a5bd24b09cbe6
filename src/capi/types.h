#pragma once

#include "base/result.h"
#include "portico/portico.h"
#include "tensor/dtype.h"

namespace portico::capi {

auto public_type(DType type) -> portico_type;
auto dtype_of(portico_type type) -> Result<DType>;

}  // namespace portico::capi
