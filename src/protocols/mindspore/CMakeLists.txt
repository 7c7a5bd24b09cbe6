portico_library(mindspore
  SOURCES
    grpc_tensor.cpp instance_grpc.cpp instance_rest.cpp instances.cpp method.cpp mindspore.cpp positional.cpp
    positional_grpc.cpp positional_rest.cpp
  USES serving transport
  PRIVATE absl::strings portico::mindspore_2020_schema portico::mindspore_schema simdjson::simdjson)
