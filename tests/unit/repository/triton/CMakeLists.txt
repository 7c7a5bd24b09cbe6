portico_test(triton SOURCES backends_test.cpp config_test.cpp USES repository model_config_schema)
