portico_test(server
  SOURCES every_route_test.cpp key_file_test.cpp
  USES server
  PRIVATE absl::strings ${NGHTTP2_LIBRARY} protobuf::libprotobuf)
