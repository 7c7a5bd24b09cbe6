#include "protocols/mindspore/mindspore.h"

#include "fuzzer.h"
#include "mock_server.h"

namespace portico::fuzzing {

void try_input(Bytes input) {
  serve([](auto& router, const auto& api) { mindspore::add_routes(router, api, {.max_queue = 16}); }, input);
}

}  // namespace portico::fuzzing
