portico_library(rollout
  SOURCES callee_stamp.cpp deployment.cpp file_stamp.cpp loader_thread.cpp model_rollout.cpp next_step.cpp
  USES serving
  PRIVATE absl::hash absl::strings)
