portico_library(base
  SOURCES
    alarm_clock.cpp buffer.cpp byte_budget.cpp byte_queue.cpp cache_home.cpp caller.cpp check.cpp grant.cpp
    lane.cpp log.cpp mailbox.cpp resources.cpp result.cpp text.cpp version.cpp worker_pool.cpp
  PRIVATE simdjson::simdjson Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS PORTICO_VERSION="${PROJECT_VERSION}")

add_library(boost_json STATIC boost_json.cpp)
add_library(Boost::json ALIAS boost_json)
target_link_libraries(boost_json PUBLIC Boost::headers)
