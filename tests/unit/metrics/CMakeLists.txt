portico_test(metrics SOURCES exposition_test.cpp registry_test.cpp USES metrics)
