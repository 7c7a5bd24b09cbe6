portico_library(repository SOURCES foreign_formats.cpp model_file.cpp source.cpp USES backend PRIVATE absl::strings)
