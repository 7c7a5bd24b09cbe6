portico_library(kserve
  SOURCES
    classes.cpp grpc_decode.cpp grpc_encode.cpp grpc_methods.cpp grpc_stream.cpp
    inference.cpp metadata.cpp rest_decode.cpp rest_encode.cpp rest_files.cpp
    rest_json.cpp rest_routes.cpp
  USES serving transport
  PRIVATE Boost::json portico::kserve_schema portico::schemas simdjson::simdjson)
