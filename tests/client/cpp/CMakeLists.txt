add_library(nearfield_test_model_world model_world.cc)
nearfield_defaults(nearfield_test_model_world)
target_link_libraries(nearfield_test_model_world PUBLIC nearfield_client GTest::gmock)

nearfield_test(client_test
  SOURCES connection/access_test.cc connection/call_test.cc
          reading/assemblers_test.cc reading/frame_test.cc reading/read_test.cc
          history_test.cc polygons_test.cc spaces_test.cc worlds_test.cc
          writing/outbox_test.cc writing/ownership_test.cc writing/resume_test.cc
          writing/ticks_test.cc writing/writer_failure_test.cc writing/writer_test.cc
  LIBRARIES nearfield_proto nearfield_test_model_world nearfield_test_process nearfield_test_proxy)
# With little optimization, g++ 12 warns of its own std::stop_source.
set_property(SOURCE connection/call_test.cc PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
