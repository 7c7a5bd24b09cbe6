portico_test(tensor SOURCES json_test.cpp tensor_test.cpp USES tensor PRIVATE simdjson::simdjson)
