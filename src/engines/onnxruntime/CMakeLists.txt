find_package(onnxruntime CONFIG REQUIRED)
portico_library(onnxruntime_engine
  SOURCES cuda.cpp division_guard.cpp edits.cpp engine.cpp errors.cpp external_weights.cpp facts.cpp model.cpp
          operators.cpp session.cpp session_replica.cpp
  USES backend
  PRIVATE onnxruntime::onnxruntime portico::onnx_schema ${CMAKE_DL_LIBS})
