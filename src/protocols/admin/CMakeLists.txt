portico_library(admin
  SOURCES health.cpp reflection.cpp
  USES serving transport
  PRIVATE portico::health_schema portico::reflection_schema)
