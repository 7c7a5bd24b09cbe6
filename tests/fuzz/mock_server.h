#pragma once

#include "base/bytes.h"
#include "serving/api.h"
#include "transport/router.h"

namespace portico::fuzzing {

inline constexpr transport::Limits limits{.max_request_size = 256UZ << 10};

using AddRoutes = void (*)(transport::Router&, const ServingApi&);

/// Hands one request to a protocol's routes, behind which is one mock model. The input is
///
///     KIND METHOD TARGET
///     header:value
///
///     body
///
/// KIND is one of those in mock_models.cpp, and METHOD is HTTP's or "GRPC". A header with no value gets
/// the offset of the body's first zero byte, which is removed; so a mutation need not mend a length.
///
/// Checks that the model sees only sound tensors, that the request is answered once and with no internal error, and
/// that all its memory is given back. `add_routes` must be the same in every call.
void serve(AddRoutes add_routes, Bytes input);

}  // namespace portico::fuzzing
