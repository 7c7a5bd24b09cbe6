portico_library(pipeline
  SOURCES delegation.cpp entrance.cpp for_each.cpp graph_run.cpp link_rules.cpp loader.cpp step_order.cpp targets.cpp
          wiring.cpp
  USES serving steps)
