portico_library(serving
  SOURCES
    adapter.cpp batching.cpp catalog.cpp job.cpp job_queue.cpp loader.cpp model_version.cpp runner.cpp scheduler.cpp
    tensor_settings.cpp trial.cpp validation.cpp work_queue.cpp
  USES backend media)
