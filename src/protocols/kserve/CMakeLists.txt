portico_library(kserve
  SOURCES
    classes.cpp grpc_decode.cpp grpc_encode.cpp grpc_inference.cpp grpc_request.cpp grpc_stream.cpp
    inference.cpp kserve.cpp parameters.cpp regions.cpp rest_decode.cpp rest_encode.cpp rest_files.cpp
    rest_inference.cpp rest_json.cpp server_timing.cpp
    calls/grpc_calls.cpp calls/message_json.cpp calls/metadata.cpp calls/model_config.cpp calls/repository.cpp
    calls/rest_calls.cpp calls/server_settings.cpp calls/shared_memory.cpp calls/statistics.cpp
  USES serving transport
  PRIVATE Boost::json portico::kserve_schema portico::schemas simdjson::simdjson)
