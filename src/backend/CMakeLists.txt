portico_library(backend
  SOURCES library_message.cpp mapped_file.cpp replica.cpp signature.cpp
  USES tensor
  PRIVATE absl::strings Boost::headers)
