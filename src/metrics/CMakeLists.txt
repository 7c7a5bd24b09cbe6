portico_library(metrics
  SOURCES exposition.cpp host.cpp ovms_names.cpp own_names.cpp registry.cpp reporter.cpp triton_names.cpp
  USES serving transport
  PRIVATE absl::strings)
