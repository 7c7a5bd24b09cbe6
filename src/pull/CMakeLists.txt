portico_library(pull
  SOURCES pull.cpp puller.cpp
  USES base
  PRIVATE absl::strings portico::python_engine portico::repository)
