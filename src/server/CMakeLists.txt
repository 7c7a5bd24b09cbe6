portico_library(server
  SOURCES engines.cpp key_file.cpp local_model.cpp servable_loader.cpp server.cpp
  USES metrics pull repository serving transport
  PRIVATE absl::strings portico::console portico::openai portico::openapi
          portico::admin portico::kserve portico::mindspore portico::onnxruntime_engine portico::openvino_engine
          portico::pipeline portico::python_engine portico::rollout portico::tfserving)
