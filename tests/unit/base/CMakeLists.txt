portico_test(base SOURCES base_test.cpp sharing_test.cpp USES base)
