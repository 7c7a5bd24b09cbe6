#pragma once

#include <memory>

#include "backend/replica.h"
#include "backend/signature.h"
#include "engines/openvino/program.h"

namespace portico::vino {

/// The signature must outlive the replica. May throw.
auto make_replica(std::shared_ptr<Program> program, const Signature& signature) -> Result<std::unique_ptr<Replica>>;

}  // namespace portico::vino
