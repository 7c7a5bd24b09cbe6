target_sources(portico_repository PRIVATE ovms.cpp)
