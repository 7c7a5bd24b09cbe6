find_package(hwy CONFIG REQUIRED)

# Pictures, and what Pillow and OpenCV make of them.
set(cases ${CMAKE_CURRENT_BINARY_DIR}/cases)
add_custom_command(
  OUTPUT ${cases}/index.txt
  COMMAND ${PROJECT_SOURCE_DIR}/dev python -B ${CMAKE_CURRENT_SOURCE_DIR}/make_cases.py ${cases}
  DEPENDS make_cases.py odd_files.py ${PROJECT_SOURCE_DIR}/requirements/test.txt)

portico_test(media
  SOURCES image_files_test.cpp image_input_test.cpp pixel_kernels_test.cpp ${cases}/index.txt
  USES media
  PRIVATE hwy::hwy)
target_compile_definitions(media_test PRIVATE IMAGE_CASES="${cases}")
