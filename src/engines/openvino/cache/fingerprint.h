#pragma once

#include <optional>
#include <string>

#include <openvino/core/model.hpp>

namespace portico::vino {

/// A digest of all that decides what a graph computes: its operators, their wiring and attributes, and its weights.
/// Names are left out, since those that OpenVINO makes up depend on what it loaded before.
///
/// There is none for a graph with a part that this does not cover, or that an export would alter, such as a loop's
/// body.
auto fingerprint_of(const ov::Model& model) -> std::optional<std::string>;

}  // namespace portico::vino
