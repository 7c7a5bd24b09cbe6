cmake_minimum_required(VERSION 3.29)
project(Portico VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Compiler.cmake)
include(cmake/Targets.cmake)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/version.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})

# Each folder may use only those listed before it.
add_subdirectory(src/base)
add_subdirectory(src/tensor)
add_subdirectory(src/schemas)
add_subdirectory(src/backend)

enable_testing()
add_subdirectory(tests/unit EXCLUDE_FROM_ALL)
