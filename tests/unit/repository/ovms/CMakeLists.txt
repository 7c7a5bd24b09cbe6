portico_test(ovms SOURCES config_test.cpp USES repository)
