#include "capi/calling_context.h"

#include <format>

namespace portico::capi {

auto check_may_wait(std::string_view remedy) -> Outcome<> {
  if (!InsideCallback::now()) return {};
  return Refusal{
      {PORTICO_WRONG_STATE,
       std::format("this function waits for the server's threads, so it could deadlock inside a callback; {}",
                   remedy)}};
}

}  // namespace portico::capi
