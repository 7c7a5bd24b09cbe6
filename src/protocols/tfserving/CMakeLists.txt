portico_library(tfserving
  SOURCES config_routes.cpp
  USES serving transport
  PRIVATE Boost::json)
