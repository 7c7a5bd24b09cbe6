#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "base/check.h"

namespace portico::fuzzing {

/// Each target defines this, and states with PORTICO_CHECK what must hold for any input.
void try_input(Bytes input);

}  // namespace portico::fuzzing

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry point.
extern "C" auto LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) -> int {
  portico::fuzzing::try_input(std::as_bytes(std::span{data, size}));
  return 0;
}
