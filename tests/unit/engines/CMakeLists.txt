set(builders ${PROJECT_SOURCE_DIR}/tests/models)
set(models ${CMAKE_CURRENT_BINARY_DIR}/models)
add_custom_command(
  OUTPUT ${models}/tiny.onnx
  COMMAND ${PROJECT_SOURCE_DIR}/dev python ${builders}/zoo.py ${models}
  DEPENDS ${builders}/zoo.py
  COMMENT "Generating the test models")

portico_test(engines
  SOURCES onnxruntime_test.cpp ${models}/tiny.onnx
  USES onnxruntime_engine)
target_compile_definitions(engines_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" MODEL_FOLDER="${models}")
