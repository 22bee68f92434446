# What only the Python client has. What it shares with the others is in ../scenarios.

add_executable(speed_in_cpp speed_in_cpp.cc)
nearfield_defaults(speed_in_cpp)
set_target_properties(speed_in_cpp PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(speed_in_cpp PRIVATE nearfield_client)

set(variables
  PYTHONPATH=${PROJECT_SOURCE_DIR}/client/python:${PROJECT_SOURCE_DIR}/tests/support
  SERVER_PROGRAM=$<TARGET_FILE:nearfield-server>
  PROTOC=$<TARGET_FILE:protobuf::protoc>)
set(speed ${NEARFIELD_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/speed.py $<TARGET_FILE:speed_in_cpp>)

add_custom_target(python-speed COMMAND ${CMAKE_COMMAND} -E env ${variables} ${speed} USES_TERMINAL)
add_dependencies(python-speed speed_in_cpp nearfield-server)

# The program fails when the two clients disagree.
add_test(NAME python.speed_runs_and_agrees COMMAND ${speed} --entities 2000)
set_tests_properties(python.speed_runs_and_agrees PROPERTIES ENVIRONMENT "${variables}")

nearfield_unittests(python 300 ${variables})
