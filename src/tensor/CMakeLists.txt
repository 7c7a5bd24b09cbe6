portico_library(tensor
  SOURCES json_element_reader.cpp json_reader.cpp json_writer.cpp nested_json_reader.cpp nested_json_writer.cpp rows.cpp
          shape.cpp strings.cpp tensor.cpp
  USES base
  PRIVATE absl::strings Boost::headers simdjson::simdjson)
target_link_libraries(portico_tensor PUBLIC absl::inlined_vector)
