# Writes OUTPUT, which defines what worker_source.h declares, from the Python files under ROOT/worker and ROOT/pull.
file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/worker/*.py ${ROOT}/pull/*.py)
execute_process(
  COMMAND ${CMAKE_COMMAND} -E tar cf ${OUTPUT}.zip --format=zip --mtime=2000-01-01 ${files}
  WORKING_DIRECTORY ${ROOT}
  COMMAND_ERROR_IS_FATAL ANY)
file(READ ${OUTPUT}.zip digits HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
file(WRITE ${OUTPUT} "#include \"engines/python/worker_source.h\"

auto portico::python::worker_source() -> std::string_view {
  using namespace std::string_view_literals;
  return \"${escaped}\"sv;
}
")
