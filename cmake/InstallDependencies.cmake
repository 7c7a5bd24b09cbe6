# Runs at install time. Copies into lib/portico what `program` and `library` load, and the plugins in `openvino`.
# Each of those already looks for the others in its own folder, so none is altered.

file(GLOB plugins ${openvino}/libopenvino_*_plugin.so ${openvino}/libopenvino_*_frontend.so.*
                  ${openvino}/libtbbbind* ${openvino}/libtbbmalloc.so.*)
list(FILTER plugins EXCLUDE REGEX "_(gguf|jax|pytorch)_frontend")
list(APPEND plugins ${openvino}/../../openvino_tokenizers/lib/libopenvino_tokenizers.so)
file(GLOB openvino_core ${openvino}/libopenvino.so.* ${openvino}/libtbb.so.* ${openvino}/libhwloc.so.*)

# The toolchain has another TBB, which must not be taken for OpenVINO's.
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${program}
  LIBRARIES ${library}
  RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|rt)\\.so" "^lib(openvino|tbb)\\.so")

# cache.json holds the GPU plugin's choice of kernels. Links are resolved because a wheel cannot hold them.
foreach(path IN LISTS dependencies openvino_core plugins ITEMS ${openvino}/cache.json)
  cmake_path(GET path FILENAME name)
  file(REAL_PATH ${path} real)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/portico RENAME ${name})
endforeach()
