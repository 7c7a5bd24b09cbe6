set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_custom_command(
  OUTPUT ${models}/config.json
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/models
          ${PROJECT_SOURCE_DIR}/dev python ${CMAKE_CURRENT_SOURCE_DIR}/make_models.py ${models}
  DEPENDS make_models.py ${PROJECT_SOURCE_DIR}/tests/models/zoo.py
  COMMENT "Generating the C API's test models")

portico_test(capi
  SOURCES async_test.cpp bad_input_test.cpp inference_test.cpp ovms_test.cpp server_test.cpp stress_test.cpp
          ${models}/config.json
  PRIVATE ovms_shared portico_shared)
target_compile_definitions(capi_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" MODEL_FOLDER="${models}")

# Only these tests are C. They need the C++ compiler's sibling, so that both agree on the C library and the sanitizers.
if(CMAKE_CXX_COMPILER MATCHES "^(.*[-/])g\\+\\+$")
  set(CMAKE_C_COMPILER ${CMAKE_MATCH_1}gcc)
endif()
enable_language(C)

# c_program_test(NAME SOURCE LIBRARY ARGUMENT...): it must compile as strict C99, and exit with 0.
function(c_program_test name source library)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -std=c99 -pedantic-errors -Wstrict-prototypes)
  target_link_libraries(${name} PRIVATE ${library} Threads::Threads)
  add_dependencies(unit_tests ${name})
  add_test(NAME capi_${name} COMMAND ${name} ${ARGN})
  set_tests_properties(capi_${name} PROPERTIES TIMEOUT 300)
endfunction()

set(digits ${PROJECT_SOURCE_DIR}/examples/digits)
c_program_test(classify ${PROJECT_SOURCE_DIR}/examples/embed/classify.c portico_shared ${digits} ${digits}/seven.png)
set_tests_properties(capi_classify PROPERTIES
  PASS_REGULAR_EXPRESSION "^blocking: 7 \\(class 7\\)\nasynchronous: 7 \\(class 7\\)\n$")
c_program_test(ovms_program ovms_program.c ovms_shared ${models}/config.json)

function(exports_test library header prefix suffix)
  add_test(NAME capi_exports_of_${library}
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:${library}>
            -DHEADER=${PROJECT_SOURCE_DIR}/include/${header} -DPREFIX=${prefix} -DSUFFIX=${suffix}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
endfunction()
exports_test(portico_shared portico/portico.h portico_ @@PORTICO_1.0)
exports_test(ovms_shared ovms.h OVMS_ "")
