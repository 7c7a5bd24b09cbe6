# Only the parsers are compiled again, with coverage and sanitizers. Their objects come first in a link, so they take
# the place of the same files in the ordinary libraries, which supply all the rest.
set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang.sh)
set(CMAKE_CXX_LINKER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/clang.sh)
include_directories(${PROJECT_SOURCE_DIR}/tests/unit)

# instrument(FOLDER file...): these files of a folder of src/, as the target instrumented_FOLDER.
function(instrument folder)
  get_target_property(directory portico_${folder} SOURCE_DIR)
  list(TRANSFORM ARGN PREPEND ${directory}/ OUTPUT_VARIABLE sources)
  add_library(instrumented_${folder} OBJECT ${sources})
  target_link_libraries(instrumented_${folder} PUBLIC portico::${folder})
  target_include_directories(instrumented_${folder} PRIVATE $<TARGET_PROPERTY:portico_${folder},INCLUDE_DIRECTORIES>)
  target_compile_definitions(instrumented_${folder} PRIVATE $<TARGET_PROPERTY:portico_${folder},COMPILE_DEFINITIONS>)
  set_target_properties(instrumented_${folder} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

instrument(tensor json_element_reader.cpp json_reader.cpp nested_json_reader.cpp shape.cpp strings.cpp tensor.cpp)
instrument(schemas parsed_size.cpp)
instrument(media bmp_decoder.cpp huffman_table.cpp jpeg_decoder.cpp jpeg_scan.cpp)
instrument(transport compression.cpp grpc_framing.cpp intake.cpp multipart.cpp)
instrument(kserve grpc_decode.cpp parameters.cpp rest_decode.cpp rest_files.cpp rest_json.cpp calls/message_json.cpp)
instrument(mindspore
  grpc_tensor.cpp instance_grpc.cpp instance_rest.cpp method.cpp positional_grpc.cpp positional_rest.cpp)
instrument(openai embedding_input.cpp embeddings.cpp rerank.cpp text_route.cpp)
instrument(tfserving grpc_predict.cpp named_values.cpp rest_codec.cpp tensor_proto.cpp)

add_library(mock_server OBJECT mock_models.cpp mock_server.cpp)
target_link_libraries(mock_server PUBLIC portico::serving portico::transport)

# fuzzer(NAME library...): NAME.cpp, as the program NAME_fuzzer.
function(fuzzer name)
  add_executable(${name}_fuzzer ${name}.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
endfunction()

find_package(JPEG REQUIRED)
fuzzer(bmp instrumented_media)
fuzzer(jpeg instrumented_media JPEG::JPEG)
fuzzer(grpc_framing instrumented_transport)
fuzzer(multipart instrumented_transport)
foreach(protocol kserve mindspore openai tfserving)
  fuzzer(${protocol} instrumented_${protocol} instrumented_schemas instrumented_tensor mock_server)
endforeach()
