# Installs the C++ client, the .proto files, and what find_package(Nearfield) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Nearfield)
set(proto_dir ${CMAKE_INSTALL_DATADIR}/nearfield/proto)

set_target_properties(nearfield_client PROPERTIES EXPORT_NAME client)
# The client links it, but its generated headers are not installed.
set_target_properties(nearfield_proto PROPERTIES EXPORT_NAME internal_proto)
install(TARGETS nearfield_client nearfield_proto EXPORT NearfieldTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/client/cpp/include/nearfield TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/nearfield DESTINATION ${proto_dir})

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/NearfieldConfig.cmake.in
  cmake/NearfieldConfig.cmake INSTALL_DESTINATION ${config_dir} PATH_VARS proto_dir)
write_basic_package_version_file(cmake/NearfieldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cmake/NearfieldConfig.cmake
              ${PROJECT_BINARY_DIR}/cmake/NearfieldConfigVersion.cmake
        DESTINATION ${config_dir})
install(EXPORT NearfieldTargets NAMESPACE Nearfield:: DESTINATION ${config_dir})
