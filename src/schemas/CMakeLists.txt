add_custom_target(generated_sources)

# portico_schema(NAME): the messages of NAME.proto, as the target portico::NAME_schema and "schemas/NAME.pb.h".
function(portico_schema name)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.h)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/src --cpp_out ${PROJECT_BINARY_DIR}/src
            ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  portico_library(${name}_schema SOURCES ${generated})
  target_include_directories(portico_${name}_schema SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/src)
  target_link_libraries(portico_${name}_schema PUBLIC protobuf::libprotobuf)
  add_dependencies(generated_sources portico_${name}_schema)
endfunction()

portico_schema(onnx)
target_link_libraries(portico_onnx_schema PUBLIC absl::cord)
portico_schema(health)
portico_schema(mindspore)
portico_schema(mindspore_2020)
portico_schema(model_config)
portico_schema(monitoring)
portico_schema(kserve)
target_link_libraries(portico_kserve_schema PUBLIC portico::model_config_schema)
portico_schema(reflection)
portico_schema(saved_model)
portico_schema(tensorflow)
portico_schema(tensorflow_serving)
target_link_libraries(portico_tensorflow_serving_schema PUBLIC portico::tensorflow_schema)

portico_library(schemas SOURCES parsed_size.cpp USES base PRIVATE protobuf::libprotobuf)
