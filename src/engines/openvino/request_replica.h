#pragma once

#include <memory>

#include <openvino/runtime/compiled_model.hpp>

#include "backend/replica.h"
#include "backend/signature.h"

namespace portico::vino {

/// `signature` must outlive the replica. Lets OpenVINO's exceptions through.
auto make_replica(ov::CompiledModel& model, const Signature& signature) -> std::unique_ptr<Replica>;

}  // namespace portico::vino
