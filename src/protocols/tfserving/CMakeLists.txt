portico_library(tfserving
  SOURCES descriptions.cpp grpc_calls.cpp grpc_predict.cpp named_values.cpp rest_calls.cpp rest_codec.cpp
          rest_predict.cpp services.cpp tensor_proto.cpp
  USES serving transport
  PRIVATE absl::strings Boost::headers portico::schemas portico::tensorflow_serving_schema
          simdjson::simdjson)
