# nearfield-bench, and tests of its answers. No test asserts a time.

find_package(Boost CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nanoflann CONFIG REQUIRED)

add_library(nearfield_bench
  boost_repacked_system.cc
  boost_updated_system.cc
  contenders.cc
  index_suite.cc
  nanoflann_system.cc
  nearfield_system.cc
  network_suite.cc
  report.cc
  storage_suite.cc
  view_load.cc
  views_suite.cc
  workload.cc)
nearfield_defaults(nearfield_bench)
# Boost.Geometry 1.74 includes headers that Boost itself has deprecated.
target_compile_definitions(nearfield_bench PRIVATE BOOST_ALLOW_DEPRECATED_HEADERS)
target_link_libraries(nearfield_bench
  PUBLIC absl::hash absl::statusor
  PRIVATE nearfield_client nearfield_test_process nearfield_world
          absl::flat_hash_map absl::str_format absl::strings Boost::headers nanoflann::nanoflann)

add_executable(nearfield-bench main.cc)
nearfield_defaults(nearfield-bench)
target_link_libraries(nearfield-bench PRIVATE nearfield_bench CLI11::CLI11)

nearfield_test(bench_test SOURCES bench_test.cc views_suite_test.cc LIBRARIES nearfield_bench)
# The program fails when two systems disagree.
add_test(NAME Bench.IndexSuiteRunsAndAgrees COMMAND nearfield-bench --suite index --entities 2000)
add_test(NAME Bench.NetworkSuiteRunsAndAgrees
  COMMAND nearfield-bench --suite network --entities 2000 --workers 3 --data-bytes 12)
add_test(NAME Bench.StorageSuiteRunsAndAgrees COMMAND nearfield-bench --suite storage --entities 2000)
