#pragma once

// Status and metadata, which are the same messages on REST and gRPC.

#include <string_view>

#include "protocols/tfserving/services.h"
#include "schemas/tensorflow_serving.pb.h"

namespace portico::tfserving {

namespace wire = tensorflow::serving;

auto target_of(const wire::ModelSpec& spec) -> Target;

/// Says which version answers, and with which signature.
void identify(const ModelVersion& model, std::string_view signature, wire::ModelSpec& spec);

auto describe_versions(const ModelStatus& model, std::string_view ok_message) -> wire::GetModelStatusResponse;

/// Of the version that the target names, or else of all.
auto describe_target(const CatalogView& catalog, const Target& target, std::string_view ok_message)
    -> Result<wire::GetModelStatusResponse>;

auto describe_signatures(const ModelVersion& model) -> wire::SignatureDefMap;

/// What a client is told of a reload's outcome.
auto fault_of_reload(const Result<void>& outcome, const CatalogView& catalog) -> std::optional<Error>;

}  // namespace portico::tfserving
