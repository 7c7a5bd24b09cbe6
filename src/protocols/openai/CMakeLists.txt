portico_library(openai
  SOURCES embedding_input.cpp embeddings.cpp errors.cpp models.cpp openai.cpp rerank.cpp text_route.cpp
  USES serving transport
  PRIVATE absl::strings simdjson::simdjson)
