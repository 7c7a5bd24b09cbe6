portico_library(kserve
  SOURCES
    kserve/classes.cpp kserve/grpc_decode.cpp kserve/grpc_encode.cpp kserve/grpc_methods.cpp kserve/grpc_stream.cpp
    kserve/inference.cpp kserve/metadata.cpp kserve/rest_decode.cpp kserve/rest_encode.cpp kserve/rest_files.cpp
    kserve/rest_json.cpp kserve/rest_routes.cpp
  USES serving transport
  PRIVATE Boost::json portico::kserve_schema portico::schemas simdjson::simdjson)

portico_library(admin
  SOURCES admin/health.cpp admin/reflection.cpp
  USES serving transport
  PRIVATE portico::health_schema portico::reflection_schema)
