portico_test(transport SOURCES codec_test.cpp event_loop_test.cpp http1_test.cpp http2_test.cpp pace_test.cpp USES transport PRIVATE ${NGHTTP2_LIBRARY})
