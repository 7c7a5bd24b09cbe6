portico_test(serving
  SOURCES
    catalog_test.cpp declared_view_test.cpp job_queue_test.cpp length_groups_test.cpp loader_test.cpp meter_test.cpp
    probation_test.cpp scheduler_test.cpp spreading_test.cpp wait_graph_test.cpp warm_up_test.cpp work_queue_test.cpp
  USES serving)
