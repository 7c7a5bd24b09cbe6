portico_library(tensor SOURCES shape.cpp strings.cpp tensor.cpp USES base PRIVATE Boost::headers)
target_link_libraries(portico_tensor PUBLIC absl::inlined_vector)
