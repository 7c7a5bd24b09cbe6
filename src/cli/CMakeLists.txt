# TCMalloc hands out the block that was freed last, so a request finds its memory still in the cache.
# Sanitizers bring an allocator of their own.
add_library(portico_allocator OBJECT allocator.cpp)
add_library(portico::allocator ALIAS portico_allocator)
target_link_libraries(portico_allocator PRIVATE portico::base)
if(NOT PORTICO_SANITIZERS)
  find_library(TCMALLOC_LIBRARY tcmalloc_minimal REQUIRED)
  find_path(TCMALLOC_INCLUDE_DIR gperftools/tcmalloc.h REQUIRED)
  target_include_directories(portico_allocator SYSTEM PRIVATE ${TCMALLOC_INCLUDE_DIR})
  # With libc ahead of it, it takes over `new` and not `malloc`. A library that is loaded with RTLD_DEEPBIND, as TBB
  # loads hwloc, would otherwise hand TCMalloc's blocks to libc's `free`.
  target_link_libraries(portico_allocator PRIVATE -l:libc.so.6 ${TCMALLOC_LIBRARY})
  target_compile_definitions(portico_allocator PRIVATE PORTICO_USE_TCMALLOC)
endif()

add_library(cli11 STATIC cli11.cpp)
target_compile_definitions(cli11 PUBLIC CLI11_COMPILE)
target_link_libraries(cli11 PUBLIC CLI11::CLI11)

add_executable(portico
  access_flags.cpp access_log.cpp peers/ssl_flags.cpp port_flags.cpp stop_signal.cpp
  arguments.cpp example_call.cpp infer.cpp infer_inputs.cpp infer_report.cpp infer_value.cpp inspect.cpp logger.cpp
  main.cpp model_summary.cpp peers/gaps.cpp peers/ms_serving.cpp peers/ovms.cpp peers/tensorflow.cpp peers/triton.cpp
  bench.cpp measure_flags.cpp measure_json.cpp measure_text.cpp subject.cpp terminal.cpp tune.cpp
  pull.cpp serve.cpp shared_flags.cpp)
target_link_libraries(portico PRIVATE portico::allocator portico::client portico::server absl::log_globals absl::strings
                                      absl::time portico::openapi portico::tuning Boost::json cli11 spdlog::spdlog)
