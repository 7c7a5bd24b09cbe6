# Fails unless LIBRARY exports exactly the functions of HEADER, which start with PREFIX, each with the version SUFFIX.
file(READ ${HEADER} header)
string(REGEX MATCHALL "${PREFIX}[A-Za-z_]+\\(" declared "${header}")
list(TRANSFORM declared REPLACE "\\(" "${SUFFIX}")
list(SORT declared)

execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")
list(FILTER exported EXCLUDE REGEX "^PORTICO_[0-9.]+(@|$)")  # The versions' own names.
list(SORT exported)

if(NOT declared OR NOT declared STREQUAL exported)
  set(missing ${declared})
  list(REMOVE_ITEM missing ${exported})
  list(REMOVE_ITEM exported ${declared})
  message(FATAL_ERROR "Declared but not exported: ${missing}\nExported but not declared: ${exported}")
endif()
