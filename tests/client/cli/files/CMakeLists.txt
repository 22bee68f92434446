# Import, replay and export, on files as people save them.

set(path ${PROJECT_SOURCE_DIR}/tests/e2e/protocol:${PROJECT_BINARY_DIR}/tests/e2e/protocol)

file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME files.${name}
    COMMAND ${NEARFIELD_PYTHON} -B -m unittest --verbose ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(files.${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${path};SERVER_PROGRAM=$<TARGET_FILE:nearfield-server>"
    SKIP_REGULAR_EXPRESSION "NEARFIELD_REAL_DATA is not set"
    TIMEOUT 300)
endforeach()
