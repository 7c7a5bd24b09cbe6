find_package(yaml-cpp CONFIG REQUIRED)
portico_library(repository
  SOURCES companions.cpp detect_keys.cpp folders.cpp foreign_formats.cpp hub_image.cpp image_keys.cpp json_file.cpp
          labels.cpp model_entry.cpp model_file.cpp pipeline_keys.cpp processor_classes.cpp remote.cpp settings_file.cpp
          source.cpp step_keys.cpp text_file.cpp text_keys.cpp text_proto.cpp version_keys.cpp yaml_file.cpp
          yaml_value.cpp
  USES backend media serving
  PRIVATE absl::strings absl::time Boost::json yaml-cpp::yaml-cpp)

add_subdirectory(mindspore)
add_subdirectory(ovms)
add_subdirectory(tfserving)
add_subdirectory(triton)
