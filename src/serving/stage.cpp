#include "serving/stage.h"

#include <utility>

#include "serving/job.h"

namespace portico {

void Stage::submit(Request request, std::unique_ptr<Sink> sink) { accept({std::move(request), std::move(sink)}); }

}  // namespace portico
