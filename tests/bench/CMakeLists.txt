# nearfield-bench, and tests of its answers. No test asserts a time.

find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nanoflann CONFIG REQUIRED)

add_library(nearfield_bench
  boost_system.cc
  contenders.cc
  finding.cc
  index_suite.cc
  map_grid_system.cc
  nanoflann_system.cc
  nearfield_system.cc
  network_suite.cc
  rbush.cc
  report.cc
  scan_system.cc
  storage_suite.cc
  targets.cc
  turn.cc
  view_load.cc
  views_suite.cc
  workload.cc)
nearfield_defaults(nearfield_bench)
# Boost.Geometry 1.74 includes headers that Boost itself has deprecated.
target_compile_definitions(nearfield_bench PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS)
set_source_files_properties(rbush.cc PROPERTIES
  COMPILE_DEFINITIONS NEARFIELD_RBUSH_SCRIPT="${CMAKE_CURRENT_SOURCE_DIR}/rbush_turn.mjs")
target_link_libraries(nearfield_bench
  PUBLIC absl::hash absl::statusor
  PRIVATE nearfield_client nearfield_test_process nearfield_world
          absl::cleanup absl::flat_hash_map absl::str_format absl::strings Boost::headers nanoflann::nanoflann)

add_executable(nearfield-bench main.cc)
nearfield_defaults(nearfield-bench)
target_link_libraries(nearfield-bench PRIVATE nearfield_bench CLI11::CLI11)

nearfield_test(bench_test SOURCES bench_test.cc views_suite_test.cc LIBRARIES nearfield_bench)
# The program fails when two systems disagree.
add_test(NAME Bench.IndexSuiteRunsAndAgrees
  COMMAND nearfield-bench --suite index --workload boxes,register,sowell --entities 600)
add_test(NAME Bench.NetworkSuiteRunsAndAgrees
  COMMAND nearfield-bench --suite network --entities 2000 --workers 3 --data-bytes 12)
add_test(NAME Bench.StorageSuiteRunsAndAgrees COMMAND nearfield-bench --suite storage --entities 2000)
