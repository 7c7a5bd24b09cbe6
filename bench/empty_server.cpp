// Portico's transport with handlers that do nothing: what a request costs before any inference.

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <print>

#include "base/resources.h"
#include "base/text.h"
#include "base/worker_pool.h"
#include "transport/router.h"
#include "transport/transport.h"

// NOLINTNEXTLINE(bugprone-exception-escape)
auto main(int argc, char** argv) -> int {
  using namespace portico;
  using namespace portico::transport;

  const auto port = parse_number<std::uint16_t>(argc == 2 ? argv[1] : "");
  if (!port) {
    std::println(stderr, "usage: empty_server PORT");
    return 2;
  }
  sigset_t stop{};
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  const auto answer = [](const HttpRequest&, const HttpResponder& responder) { responder.respond({}); };
  Router router;
  router.add({"POST", "/v2/models/{name}/infer", answer});
  router.add({"GET", "/v2/health/ready", answer});
  router.add_grpc("/inference.GRPCInferenceService/ModelInfer",
                  [](const Payload&, const GrpcCall& call) { call.reply(ByteQueue{}); });

  ByteBudget budget{usable_memory() / 4};
  WorkerPool pool{1};
  Lane workers{pool, 1};
  Transport transport{{router, budget, workers, {}}, 1};
  if (const auto address = transport.listen({"127.0.0.1", *port}); !address) {
    std::println(stderr, "{}", address.error().message);
    return 1;
  }
  int signal = 0;
  return sigwait(&stop, &signal);
}
