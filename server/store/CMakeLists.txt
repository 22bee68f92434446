find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

add_library(nearfield_store
  database.cc
  format.cc
  format_checks.cc
  store.cc)
nearfield_defaults(nearfield_store)
target_link_libraries(nearfield_store PUBLIC nearfield_world SQLite::SQLite3 PRIVATE PkgConfig::xxhash)
