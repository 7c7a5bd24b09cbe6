#include "protocols/tfserving/tfserving.h"

#include "fuzzer.h"
#include "mock_server.h"

namespace portico::fuzzing {

void try_input(Bytes input) {
  serve([](auto& router, const auto& api) { tfserving::add_routes(router, api, {}, limits); }, input);
}

}  // namespace portico::fuzzing
