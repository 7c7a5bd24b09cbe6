target_sources(portico_repository PRIVATE
  json_tree.cpp model_folder.cpp model_keys.cpp notation.cpp ovms.cpp plugin_config.cpp)
