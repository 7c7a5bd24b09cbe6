portico_library(backend
  SOURCES class_names.cpp graph_review.cpp hosted.cpp library_message.cpp mapped_file.cpp replica.cpp row_flow.cpp
          signature.cpp
  USES tensor
  PRIVATE absl::strings Boost::headers)

# GCC mistakes the copy of a Shape's unused inline slots for a read.
target_compile_options(portico_backend PUBLIC -Wno-maybe-uninitialized)
