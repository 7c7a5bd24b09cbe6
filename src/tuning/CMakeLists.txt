portico_library(tuning
  SOURCES answers.cpp bench.cpp chart.cpp duel.cpp endpoint.cpp latencies.cpp load.cpp proposals.cpp search.cpp
          served_contender.cpp settings.cpp settings_edit.cpp settings_writer.cpp side_effects.cpp workload.cpp
  USES client server
  PRIVATE absl::strings absl::time Threads::Threads)
