# Live writers of the Python client, through one `kill -9` after another.

set(path ${PROJECT_SOURCE_DIR}/client/python:${PROJECT_SOURCE_DIR}/tests/support)
foreach(name OneServer Failover)
  add_test(NAME crashes.order_test.${name}
    COMMAND ${NEARFIELD_PYTHON} -B -m unittest --verbose order_test.${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(crashes.order_test.${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${path};SERVER_PROGRAM=$<TARGET_FILE:nearfield-server>" TIMEOUT 900)
endforeach()
