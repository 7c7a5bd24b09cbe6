# cmake -B build -DCMAKE_PREFIX_PATH=/where/portico/is && cmake --build build
# Or without CMake: cc classify.c -o classify $(pkg-config --cflags --libs portico) -pthread
cmake_minimum_required(VERSION 3.16)
project(Classify LANGUAGES C)

find_package(Portico REQUIRED)
find_package(Threads REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE Portico::portico Threads::Threads)
