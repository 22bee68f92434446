find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# nearfield_test(name SOURCES ... LIBRARIES ...): one GoogleTest program, each of whose tests CTest
# runs as a process of its own.
function(nearfield_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  nearfield_defaults(${name})
  # Optimizing GoogleTest's templates takes longer than running the tests.
  target_compile_options(${name} PRIVATE -Og $<$<BOOL:${NEARFIELD_FUZZ}>:-fno-sanitize=fuzzer-no-link>)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

# Whatever runs the demo runs a map, whose secret must not land in the user's home.
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  "set(ENV{XDG_STATE_HOME} [[${CMAKE_CURRENT_BINARY_DIR}/state]])\n")

add_subdirectory(server)

if(NEARFIELD_FUZZ OR NOT NEARFIELD_SANITIZE)
  add_subdirectory(fuzz)
endif()

if(NOT NEARFIELD_SANITIZE)
  add_subdirectory(support)
  add_subdirectory(client/cli)
  add_subdirectory(bench)
  add_subdirectory(client/cpp)
  add_subdirectory(client/cpp/views)
  add_subdirectory(client/map)
  add_subdirectory(client/scenarios)
  add_subdirectory(client/node)
  add_subdirectory(client/python)
  add_subdirectory(e2e)
  add_subdirectory(client/cli/files)
  add_subdirectory(packages)
endif()
