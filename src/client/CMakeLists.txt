find_package(OpenSSL REQUIRED)

portico_library(client
  SOURCES cast.cpp client.cpp connection.cpp json_text.cpp messages.cpp npy.cpp url.cpp
  USES base tensor
  PRIVATE absl::strings Boost::headers OpenSSL::SSL simdjson::simdjson Threads::Threads)
