portico_test(serving SOURCES catalog_test.cpp loader_test.cpp scheduler_test.cpp USES serving)
