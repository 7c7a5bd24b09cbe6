#pragma once

#include <memory>

#include "backend/replica.h"
#include "backend/signature.h"
#include "engines/openvino/program.h"

namespace portico::vino {

/// May throw.
auto make_replica(std::shared_ptr<Program> program, std::shared_ptr<const Signature> signature)
    -> Result<std::unique_ptr<Replica>>;

}  // namespace portico::vino
