target_sources(portico_repository PRIVATE
  json_tree.cpp model_folder.cpp model_keys.cpp node_graph.cpp notation.cpp ovms.cpp pipeline_keys.cpp
  plugin_config.cpp)
