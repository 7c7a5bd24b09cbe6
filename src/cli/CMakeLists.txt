add_executable(portico arguments.cpp example_call.cpp inspect.cpp main.cpp model_summary.cpp serve.cpp)
target_link_libraries(portico PRIVATE portico::server absl::log_globals absl::strings Boost::json CLI11::CLI11
                                      spdlog::spdlog)
portico_use_fast_allocator(portico)
