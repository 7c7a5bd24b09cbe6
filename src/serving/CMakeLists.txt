portico_library(serving
  SOURCES
    batching.cpp catalog.cpp job.cpp job_queue.cpp loader.cpp model_version.cpp runner.cpp scheduler.cpp trial.cpp
    validation.cpp
  USES backend media)
