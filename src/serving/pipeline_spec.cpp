#include "serving/pipeline_spec.h"

namespace portico {

auto SharedPipeline::operator==(const SharedPipeline& other) const -> bool { return *spec == *other.spec; }

}  // namespace portico
