portico_library(repository
  SOURCES foreign_formats.cpp labels.cpp model_file.cpp source.cpp text_file.cpp
  USES backend
  PRIVATE absl::strings)
