# The packages and the README, used as a newcomer would use them.

set(variables
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/e2e/protocol:${PROJECT_BINARY_DIR}/tests/e2e/protocol
  SERVER_PROGRAM=$<TARGET_FILE:nearfield-server>
  BUILD_DIR=${PROJECT_BINARY_DIR}
  CMAKE_PROGRAM=${CMAKE_COMMAND}
  VERSION=${PROJECT_VERSION}
  # CMake reads these, and so builds the tests' own projects as it did this one.
  CMAKE_GENERATOR=${CMAKE_GENERATOR}
  CXX=${CMAKE_CXX_COMPILER})
if(CMAKE_PREFIX_PATH)
  list(JOIN CMAKE_PREFIX_PATH ":" prefixes)
  list(APPEND variables CMAKE_PREFIX_PATH=${prefixes})
endif()

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME packages.${name}
    COMMAND ${NEARFIELD_PYTHON} -B -m unittest --verbose ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(packages.${name} PROPERTIES ENVIRONMENT "${variables}" TIMEOUT 900)
endforeach()
# It has ./run check the build, in which no other test may be at work meanwhile.
set_tests_properties(packages.readme_test PROPERTIES RUN_SERIAL ON)
