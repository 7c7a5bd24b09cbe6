target_sources(portico_repository PRIVATE dvpp.cpp servable.cpp)
