# libFuzzer targets. `./run fuzz` runs them at length, and `./run test` for a few seconds each.

find_package(spdlog CONFIG REQUIRED)

# nearfield_fuzzer(name SOURCES ... LIBRARIES ...): the program fuzz-NAME, whose sources define what
# target.h declares.
function(nearfield_fuzzer name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  set(target fuzz-${name})
  set(sources ${arg_SOURCES} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/target.cc)
  if(NEARFIELD_FUZZ)
    add_executable(${target} ${sources})
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name}
      COMMAND ${target} -seed=1 -max_total_time=8 -max_len=4096 -timeout=120 -verbosity=0
              -entropic=0 ${CMAKE_CURRENT_BINARY_DIR}/corpus-${name})
    set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT 300)
  else()
    # Never built, but it tells clang-tidy how the sources are compiled.
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${sources})
  endif()
  nearfield_defaults(${target})
  nearfield_unity(${target})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
endfunction()

nearfield_fuzzer(requests
  SOURCES caller.cc message_mutator.cc request_seeds.cc requests.cc
  LIBRARIES server_calls nearfield_proto spdlog::spdlog)

nearfield_fuzzer(change-sets
  SOURCES change_sets.cc ../server/world/test_world.cc ../server/world/test_writer.cc
  LIBRARIES server_pairs server_store)

nearfield_fuzzer(files SOURCES files.cc LIBRARIES nearfield_files)

file(GLOB polygon_sources ${PROJECT_SOURCE_DIR}/client/cpp/src/polygons/*.cc)
nearfield_fuzzer(polygons
  SOURCES polygons.cc ${polygon_sources}
  LIBRARIES nearfield_proto absl::statusor absl::strings)
target_include_directories(fuzz-polygons PRIVATE ${PROJECT_SOURCE_DIR}/client/cpp/include)
