portico_test(repository SOURCES source_test.cpp USES repository)
