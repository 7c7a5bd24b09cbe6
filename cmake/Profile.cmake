# Profile-guided optimisation, which `./dev build --pgo` drives. A lone request finds the processor's caches and branch
# predictor cold, so it gains from code that is laid out in the order in which it runs.
set(PORTICO_PROFILE "" CACHE STRING "Empty, or the stage of a profile-guided build: generate, and then use")

function(guide_by_profile)
  list(TRANSFORM ARGN PREPEND portico_)
  foreach(target IN LISTS ARGN)
    if(PORTICO_PROFILE)
      # A profile knows functions by their files' paths, which ccache rewrites in one stage and not in the other.
      set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "")
    endif()
    if(PORTICO_PROFILE STREQUAL generate)
      target_compile_options(${target} PRIVATE -fprofile-generate -fprofile-update=atomic)
      target_link_options(${target} INTERFACE -fprofile-generate)
    elseif(PORTICO_PROFILE STREQUAL use)
      # What the sample load did not reach is optimised as usual. GCC's guesses at bounds go wrong after such inlining.
      target_compile_options(${target} PRIVATE -fprofile-use -fprofile-partial-training -Wno-missing-profile -Wno-error)
      set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
      target_link_options(${target} INTERFACE -flto=auto -Wno-error)
    endif()
  endforeach()
endfunction()
