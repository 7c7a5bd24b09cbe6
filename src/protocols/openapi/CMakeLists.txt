portico_library(openapi
  SOURCES document.cpp example_bodies.cpp example_store.cpp model_paths.cpp openapi.cpp tensor_schemas.cpp
  USES serving transport
  PRIVATE absl::strings Boost::json portico::client)
