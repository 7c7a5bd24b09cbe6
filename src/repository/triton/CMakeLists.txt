target_sources(portico_repository PRIVATE backends.cpp config_file.cpp ensemble.cpp fastdeploy.cpp gaps.cpp
                                          model_plan.cpp python.cpp scheduling.cpp tensors.cpp triton.cpp)
target_link_libraries(portico_repository PRIVATE portico::model_config_schema)
