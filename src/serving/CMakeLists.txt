portico_library(serving
  SOURCES
    adapter.cpp admission.cpp batching.cpp blocking_call.cpp catalog.cpp catalog_caller.cpp catalog_view.cpp
    completion.cpp declared_view.cpp decoding.cpp detection_plan.cpp detector.cpp example.cpp front.cpp histogram.cpp
    hosted_loader.cpp hosted_queue.cpp instance_view.cpp job.cpp job_queue.cpp leased_tensor.cpp length_groups.cpp
    loader.cpp measurements.cpp meter.cpp model_report.cpp model_version.cpp part_caller.cpp pipeline_spec.cpp
    probation.cpp queue_depth.cpp runner.cpp samples.cpp scheduler.cpp spreading.cpp stage.cpp tensor_settings.cpp
    text_loader.cpp text_stage.cpp text_tasks.cpp token_network.cpp translator.cpp trial.cpp validation.cpp
    wait_graph.cpp warm_up.cpp work_queue.cpp
  USES backend media
  PRIVATE absl::strings Boost::json)
