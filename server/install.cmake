# Installs the programs and the manual, and has CPack make a .deb of all that is installed.

include(GNUInstallDirs)

set(programs nearfield-server nearfield nearfield-bugs)
# Libraries from outside the system's folders must still be found once the programs are installed.
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/nearfield)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/nearfield)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME nearfield)
set(CPACK_PACKAGE_CONTACT "The Nearfield project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "spatial query service for things that move")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The server, the command line, the C++ client and the .proto files.")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler-grpc")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# Otherwise the modes of folders follow the umask of whoever makes the package.
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/cmake/set_modes.cmake)
file(WRITE ${CPACK_PRE_BUILD_SCRIPTS} [[
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
]])
include(CPack)
