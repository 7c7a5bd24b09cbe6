portico_test(repository SOURCES companions_test.cpp source_test.cpp USES repository)
