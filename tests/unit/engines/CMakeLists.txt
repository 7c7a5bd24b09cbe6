set(builders ${PROJECT_SOURCE_DIR}/tests/models)
set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_custom_command(
  OUTPUT ${models}/cases.tsv
  COMMAND ${PROJECT_SOURCE_DIR}/dev python ${builders}/zoo.py ${models}
  COMMAND ${PROJECT_SOURCE_DIR}/dev python ${builders}/graphs.py ${models}
  DEPENDS ${builders}/zoo.py ${builders}/graphs.py
  COMMENT "Generating the test models")

portico_test(engines
  SOURCES compile_cache_test.cpp entry_folder_test.cpp
          every_engine_test.cpp graph_facts_test.cpp onnxruntime_loading_test.cpp onnxruntime_test.cpp
          openvino_test.cpp shape_cache_test.cpp ${models}/cases.tsv
  USES onnxruntime_engine openvino_engine
  PRIVATE simdjson::simdjson)
target_compile_definitions(engines_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" MODEL_FOLDER="${models}")

# OpenVINO takes another path when the process has a single CPU.
add_test(NAME engines_on_one_cpu
  COMMAND bash -c "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') $0 --gtest_filter=*CarriesOn*:*AtOnce*"
          $<TARGET_FILE:engines_test>)

portico_test(python_engine SOURCES python_records_test.cpp USES python_engine)
