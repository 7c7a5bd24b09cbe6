portico_test(pipeline SOURCES pipeline_test.cpp USES pipeline)
