find_package(OpenVINO CONFIG REQUIRED COMPONENTS Runtime)
portico_library(openvino_engine
  SOURCES chosen_signature.cpp compile.cpp edits.cpp engine.cpp errors.cpp facts.cpp free_sizes.cpp narrowing.cpp
          operators.cpp ports.cpp program.cpp request_replica.cpp saved_model.cpp shape_cache.cpp tflite_signature.cpp
          tokenizer.cpp
          cache/compile_cache.cpp cache/digest.cpp cache/entry_folder.cpp cache/fingerprint.cpp
  USES backend
  PRIVATE absl::strings Boost::headers openvino::runtime portico::saved_model_schema ${CMAKE_DL_LIBS})
