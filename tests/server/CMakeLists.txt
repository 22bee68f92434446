find_package(rapidcheck CONFIG REQUIRED)

# Everything below gRPC. These tests also run under the sanitizers.
nearfield_test(core_test
  SOURCES
    host/host_test.cc
    host/memory_test.cc
    host/saver_test.cc
    index/locks_test.cc
    store/recovery_test.cc
    store/saving_test.cc
    store/sqlite_store_test.cc
    views/view_set_test.cc
    world/bad_input_test.cc
    world/brute_force.cc
    world/brute_force_test.cc
    world/cases_test.cc
    world/concurrency_test.cc
    world/leases_test.cc
    world/roster_test.cc
    world/scenes.cc
    world/stepped_test.cc
    world/test_world.cc
    world/test_writer.cc
    world/upkeep_test.cc
    world/writers_test.cc
  LIBRARIES nearfield_host nearfield_views rapidcheck)
set_property(SOURCE store/sqlite_store_test.cc PROPERTY COMPILE_DEFINITIONS
  NEARFIELD_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/store")

if(NOT NEARFIELD_SANITIZE)
  nearfield_test(listener_test SOURCES rpc/listener_test.cc LIBRARIES nearfield_rpc)
  nearfield_test(placement_test SOURCES cluster/placement_test.cc LIBRARIES nearfield_cluster)
endif()

# One test to CTest, so that its cases share a PostgreSQL.
if(NOT NEARFIELD_SANITIZE)
  add_executable(store_test store/store_test.cc)
  nearfield_defaults(store_test)
  set_target_properties(store_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(store_test PRIVATE nearfield_store GTest::gmock GTest::gtest_main)
  add_test(NAME store_test
    COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/store/with_postgres.py $<TARGET_FILE:store_test>)
  set_tests_properties(store_test PROPERTIES
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support TIMEOUT 300)
endif()
