find_package(rapidcheck CONFIG REQUIRED)

# Everything below gRPC. These tests also run under the sanitizers.
nearfield_test(core_test
  SOURCES
    host/host_test.cc
    host/memory_test.cc
    index/locks_test.cc
    store/saving_test.cc
    store/store_test.cc
    views/view_set_test.cc
    world/bad_input_test.cc
    world/brute_force.cc
    world/brute_force_test.cc
    world/cases_test.cc
    world/concurrency_test.cc
    world/scenes.cc
    world/stepped_test.cc
    world/test_world.cc
    world/test_writer.cc
    world/upkeep_test.cc
    world/writers_test.cc
  LIBRARIES nearfield_host nearfield_views rapidcheck)
set_property(SOURCE store/store_test.cc PROPERTY COMPILE_DEFINITIONS
  NEARFIELD_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/store")
