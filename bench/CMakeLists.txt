find_package(onnxruntime CONFIG REQUIRED)

add_executable(bare_engine bare_engine.cpp)
target_link_libraries(bare_engine PRIVATE cli11 onnxruntime::onnxruntime)

add_executable(crowd crowd.cpp)
target_link_libraries(crowd PRIVATE CLI11::CLI11 portico_shared Threads::Threads)

add_executable(embedded_call embedded_call.cpp)
target_link_libraries(embedded_call PRIVATE cli11 portico_shared)

add_executable(empty_server empty_server.cpp)
target_link_libraries(empty_server PRIVATE portico::allocator portico::transport)

add_executable(image_kernel image_kernel.cpp)
target_link_libraries(image_kernel PRIVATE cli11 portico::media)

# The programs that `./dev bench` runs beside Portico.
add_custom_target(benchmarks DEPENDS bare_engine crowd embedded_call empty_server image_kernel)
