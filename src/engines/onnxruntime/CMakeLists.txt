find_package(onnxruntime CONFIG REQUIRED)
portico_library(onnxruntime_engine
  SOURCES division_guard.cpp engine.cpp errors.cpp facts.cpp model.cpp operators.cpp session.cpp session_replica.cpp
  USES backend
  PRIVATE onnxruntime::onnxruntime portico::onnx_schema)
