portico_test(client SOURCES client_test.cpp USES client)
