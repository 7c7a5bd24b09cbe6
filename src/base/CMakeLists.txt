portico_library(base
  SOURCES buffer.cpp byte_budget.cpp byte_queue.cpp check.cpp log.cpp resources.cpp result.cpp text.cpp worker_pool.cpp
  PRIVATE simdjson::simdjson Threads::Threads)
