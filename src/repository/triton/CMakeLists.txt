target_sources(portico_repository PRIVATE triton.cpp)
