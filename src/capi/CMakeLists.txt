# A shared library that exports only what its version script lists. It is never unmapped, since its threads may still be
# leaving it.
function(portico_shared_library name exports)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${exports})
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                     PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script} LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${script})
endfunction()

portico_shared_library(portico_shared portico.map
  call.cpp calling_context.cpp error.cpp gate.cpp infer.cpp log.cpp metadata.cpp output_buffers.cpp
  request.cpp response.cpp server.cpp settings.cpp state.cpp types.cpp)
target_link_libraries(portico_shared PRIVATE portico::server absl::strings)
set_target_properties(portico_shared PROPERTIES OUTPUT_NAME portico SOVERSION 1)

portico_shared_library(ovms_shared ovms/ovms.map
  ovms/inference.cpp ovms/log.cpp ovms/request.cpp ovms/response.cpp ovms/servable.cpp ovms/server.cpp
  ovms/server_metadata.cpp ovms/settings.cpp ovms/status.cpp ovms/types.cpp)
target_link_libraries(ovms_shared PRIVATE portico_shared)
find_package(OpenVINO CONFIG REQUIRED COMPONENTS Runtime)
set_source_files_properties(ovms/server_metadata.cpp PROPERTIES
                            COMPILE_DEFINITIONS OPENVINO_VERSION="${OpenVINO_VERSION}")
