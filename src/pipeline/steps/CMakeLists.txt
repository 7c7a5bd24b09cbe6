portico_library(steps
  SOURCES box_steps.cpp picture_steps.cpp score_steps.cpp steps.cpp
  USES media serving)
