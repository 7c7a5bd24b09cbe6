portico_test(tuning SOURCES load_test.cpp search_test.cpp settings_test.cpp workload_test.cpp USES tuning)
