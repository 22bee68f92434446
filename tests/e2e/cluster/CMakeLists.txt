# Three nodes on a real etcd and a real PostgreSQL, and what happens when each of them fails.

set(path ${CMAKE_CURRENT_BINARY_DIR}/../protocol ${CMAKE_CURRENT_SOURCE_DIR}/../protocol
         ${PROJECT_SOURCE_DIR}/tests/support)
list(JOIN path : path)
set(environment PYTHONPATH=${path} SERVER_PROGRAM=$<TARGET_FILE:nearfield-server>)
get_property(drivers GLOBAL PROPERTY NEARFIELD_DRIVERS)
list(JOIN drivers , drivers)

nearfield_unittests(cluster 600 PYTHONPATH=${path} "DRIVERS=${drivers}")

add_executable(cluster_rates rates.cc)
nearfield_defaults(cluster_rates)
set_target_properties(cluster_rates PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cluster_rates PRIVATE nearfield_client)

add_custom_target(measure_cluster
  COMMAND ${CMAKE_COMMAND} -E env ${environment}
          ${NEARFIELD_PYTHON} -B measure.py $<TARGET_FILE:cluster_rates>
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)
add_dependencies(measure_cluster nearfield-server protocol_test_stubs)
