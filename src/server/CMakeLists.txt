portico_library(server
  SOURCES engines.cpp server.cpp
  USES serving transport
  PRIVATE portico::admin portico::kserve portico::onnxruntime_engine portico::openvino_engine portico::repository)
