# portico_library(NAME SOURCES file... [USES folder...] [PRIVATE library...])
# One folder of src/, as the target portico::NAME. USES names the other folders that it may include.
function(portico_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND portico::)
  add_library(portico_${name} STATIC ${ARG_SOURCES})
  add_library(portico::${name} ALIAS portico_${name})
  target_include_directories(portico_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(portico_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# portico_test(NAME SOURCES file... USES folder... [PRIVATE library...])
# The unit tests of one folder of src/, as the program NAME_test.
function(portico_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_USES PREPEND portico::)
  add_executable(${name}_test ${ARG_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} ${ARG_PRIVATE} GTest::gmock_main rapidcheck)
  # Tests run for moments, so compiling them quickly matters more.
  target_compile_options(${name}_test PRIVATE -O0)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1 max_success=300")
endfunction()

# portico_use_fast_allocator(PROGRAM): replaces operator new in a program and its libraries. Sanitizers bring their own.
function(portico_use_fast_allocator program)
  if(NOT PORTICO_SANITIZERS)
    find_package(mimalloc CONFIG REQUIRED)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/allocator.cpp)
    target_link_libraries(${program} PRIVATE mimalloc)
  endif()
endfunction()
