portico_test(repository SOURCES companions_test.cpp remote_test.cpp source_test.cpp USES repository)

add_subdirectory(ovms)
add_subdirectory(triton)
