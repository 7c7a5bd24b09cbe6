# An installed tree can be moved anywhere, and needs nothing from the system but glibc. The component `runtime` is the
# program and the libraries in lib/portico. `embedding` adds the C API.
include(CMakePackageConfigHelpers)
find_package(OpenVINO CONFIG REQUIRED COMPONENTS Runtime)

set(generated ${PROJECT_BINARY_DIR}/package)
add_custom_target(packaged)

function(install_binary target folder rpath component)
  add_dependencies(packaged ${target})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${rpath})
  install(TARGETS ${target} DESTINATION ${folder} COMPONENT ${component})
  # The compiler adds its own library folder to the search path, and CMake would keep that.
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${folder}/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET FILE \"${installed}\" NEW_RPATH [[${rpath}]])" COMPONENT ${component})
endfunction()

function(install_pkg_config name library description)
  configure_file(cmake/library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION lib/pkgconfig COMPONENT embedding)
endfunction()

install_binary(portico bin $ORIGIN/../lib/portico runtime)
install(CODE "
  set(program [[$<TARGET_FILE:portico>]])
  set(library [[$<TARGET_FILE:portico_shared>]])
  set(openvino [[$<TARGET_FILE_DIR:openvino::runtime>]])
  set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/InstallDependencies.cmake]])"
  COMPONENT runtime)

install_binary(portico_shared lib $ORIGIN/portico embedding)
install_binary(ovms_shared lib $ORIGIN:$ORIGIN/portico embedding)
# A program that embeds Portico searches lib/portico/cxx, where it can find nothing but the C++ runtime.
file(MAKE_DIRECTORY ${generated}/cxx)
foreach(name libstdc++.so.6 libgcc_s.so.1)
  file(CREATE_LINK ../${name} ${generated}/cxx/${name} SYMBOLIC)
endforeach()
install(DIRECTORY ${generated}/cxx DESTINATION lib/portico COMPONENT embedding)
install(DIRECTORY include/ DESTINATION include COMPONENT embedding)

write_basic_package_version_file(${generated}/PorticoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/PorticoConfig.cmake ${generated}/PorticoConfigVersion.cmake
        DESTINATION lib/cmake/Portico COMPONENT embedding)

install_pkg_config(portico portico "Portico's C API")
install_pkg_config(ovms ovms_shared "OpenVINO Model Server's C API, on Portico")
