portico_library(backend SOURCES replica.cpp signature.cpp USES tensor)
