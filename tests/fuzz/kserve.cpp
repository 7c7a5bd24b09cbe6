#include "protocols/kserve/kserve.h"

#include "fuzzer.h"
#include "mock_server.h"

namespace portico::fuzzing {

void try_input(Bytes input) {
  serve([](auto& router, const auto& api) { kserve::add_routes(router, api); }, input);
}

}  // namespace portico::fuzzing
