find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
add_custom_target(unit_tests)

add_subdirectory(engines)
add_subdirectory(repository)
