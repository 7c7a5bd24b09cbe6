# Defines Portico::portico, for <portico/portico.h>, and Portico::ovms, for <ovms.h>.

function(_portico_import target file)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(${target} SHARED IMPORTED)
  # A process has one libstdc++, and the system's may be too old for Portico. So a C++ program runs with the one in
  # lib/portico/cxx, and the linker, which sees only the system's, is told not to miss the newer symbols.
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${prefix}/lib/${file}"
    INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
    INTERFACE_LINK_OPTIONS "LINKER:-rpath,${prefix}/lib/portico/cxx;LINKER:--allow-shlib-undefined")
endfunction()

if(NOT TARGET Portico::portico)
  _portico_import(Portico::portico libportico.so)
  _portico_import(Portico::ovms libovms_shared.so)
endif()
