find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_package(OpenSSL REQUIRED)

portico_library(transport
  SOURCES
    compression.cpp connection.cpp cors.cpp event_loop.cpp grpc_call.cpp grpc_exchange.cpp grpc_framing.cpp headers.cpp
    http.cpp http1_parser.cpp http1_session.cpp http2_session.cpp http2_stream.cpp http_exchange.cpp http_upload.cpp
    intake.cpp keyring.cpp listener.cpp multipart.cpp pace.cpp request_ids.cpp router.cpp socket.cpp socket_file.cpp
    tls_context.cpp tls_session.cpp transport.cpp visit.cpp
  USES base
  PRIVATE absl::strings absl::time Boost::headers ${NGHTTP2_LIBRARY} OpenSSL::SSL Threads::Threads ZLIB::ZLIB)
target_link_libraries(portico_transport PUBLIC absl::inlined_vector)
