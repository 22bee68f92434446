find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(spdlog CONFIG REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(nearfield_store
  data_directory.cc
  format.cc
  format_checks.cc
  pieces.cc
  postgres_connection.cc
  postgres_parameter.cc
  postgres_store.cc
  postgres_tables.cc
  sqlite_connection.cc
  sqlite_copies.cc
  sqlite_store.cc)
nearfield_defaults(nearfield_store)
target_link_libraries(nearfield_store
  PUBLIC nearfield_world SQLite::SQLite3
  PRIVATE PkgConfig::libpq PkgConfig::xxhash spdlog::spdlog)
