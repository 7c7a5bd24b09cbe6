set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB web_files CONFIGURE_DEPENDS ${web}/*.css ${web}/*.html ${web}/*.js ${web}/*.svg)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/web_files.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${web_files}" -D OUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${web_files}
  VERBATIM)

portico_library(console
  SOURCES console.cpp ${embedded}
  USES serving transport)
