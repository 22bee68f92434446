# The live map: a page, and the HTTP server that hands it out and answers its questions.

find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

file(GLOB_RECURSE page CONFIGURE_DEPENDS page/*.css page/*.html page/*.js page/*.svg)
add_custom_command(
  OUTPUT page_files.cc
  COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -DROOT=${CMAKE_CURRENT_SOURCE_DIR}/page
          -DOUTPUT=page_files.cc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page}
  COMMENT "Embedding the map's page"
  VERBATIM)

add_library(nearfield_map STATIC api.cc frame.cc http_server.cc page_files.cc parameters.cc
  secret.cc sight.cc stills.cc)
nearfield_defaults(nearfield_map)
nearfield_unity(nearfield_map)
set_source_files_properties(page_files.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(nearfield_map
  PUBLIC nearfield_client absl::flat_hash_map absl::statusor
  PRIVATE absl::cleanup absl::hash absl::strings absl::time nlohmann_json::nlohmann_json
          OpenSSL::Crypto PkgConfig::httplib)
