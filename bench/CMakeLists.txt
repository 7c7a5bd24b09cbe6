find_package(CLI11 CONFIG REQUIRED)
find_package(onnxruntime CONFIG REQUIRED)

add_executable(bare_engine bare_engine.cpp)
target_link_libraries(bare_engine PRIVATE CLI11::CLI11 onnxruntime::onnxruntime)

# The programs that `./dev bench` runs beside Portico.
add_custom_target(benchmarks DEPENDS bare_engine)
