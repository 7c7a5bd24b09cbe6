find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
add_custom_target(unit_tests)

