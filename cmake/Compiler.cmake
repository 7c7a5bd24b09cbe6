set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The same objects go into the program and the library, which exports only its C API.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Programs find the toolchain's libraries with no environment activated.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE CMAKE_BUILD_RPATH)

# The packaged Abseil and protobuf were built without assertions or sanitizers, and both change their ABI.
add_compile_definitions(NDEBUG NDEBUG_SANITIZER)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)
add_compile_options(-fno-plt)

set(PORTICO_SANITIZERS "" CACHE STRING "A value for -fsanitize, such as address,undefined")
if(PORTICO_SANITIZERS)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1")
  add_compile_options(-fsanitize=${PORTICO_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer -Wno-error
                      -Wno-tsan)
  add_link_options(-fsanitize=${PORTICO_SANITIZERS})
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
endif()

add_library(keep_libraries OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/keep_libraries.cpp)
if(PORTICO_SANITIZERS MATCHES address)
  link_libraries(keep_libraries)
endif()
