set(python_root ${PROJECT_SOURCE_DIR}/python/portico)
file(GLOB_RECURSE worker_files CONFIGURE_DEPENDS ${python_root}/worker/*.py ${python_root}/pull/*.py)
set(worker_source ${CMAKE_CURRENT_BINARY_DIR}/worker_source.cpp)
add_custom_command(
  OUTPUT ${worker_source}
  COMMAND ${CMAKE_COMMAND} -D ROOT=${python_root} -D OUTPUT=${worker_source} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${worker_files})

portico_library(python_engine
  SOURCES
    channel.cpp details.cpp engine.cpp nested_calls.cpp open_calls.cpp output_log.cpp process.cpp
    records.cpp supervisor.cpp worker.cpp ${worker_source}
  USES backend
  PRIVATE Boost::json Threads::Threads)
