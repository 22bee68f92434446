# What is particular to JavaScript. ../scenarios holds what all clients have in common.

find_program(NEARFIELD_NODE node REQUIRED)
find_program(NEARFIELD_NPM npm REQUIRED)

set(package ${PROJECT_SOURCE_DIR}/client/node)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  ${package}/src/*.ts ${PROJECT_SOURCE_DIR}/client/examples/node/* ${PROJECT_SOURCE_DIR}/proto/*.proto)
list(FILTER sources EXCLUDE REGEX "/client/node/src/generated/")
add_custom_command(OUTPUT ${package}/build/game_server.mjs
  COMMAND ${PROJECT_SOURCE_DIR}/.ci/npm-install ${package}
  COMMAND ${NEARFIELD_NPM} run --silent build:example
  DEPENDS ${sources} ${package}/generate.mjs ${package}/package.json ${package}/package-lock.json
          ${package}/tsconfig.json ${package}/tsconfig.build.json
  WORKING_DIRECTORY ${package}
  COMMENT "Building the TypeScript client and its example")
add_custom_target(nearfield_node ALL DEPENDS ${package}/build/game_server.mjs)

file(GLOB tests CONFIGURE_DEPENDS *_test.mjs)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME node.${name} COMMAND ${NEARFIELD_NODE} ${test})
  set_tests_properties(node.${name} PROPERTIES
    ENVIRONMENT SERVER_PROGRAM=$<TARGET_FILE:nearfield-server> TIMEOUT 300)
endforeach()

nearfield_scenarios(node ${NEARFIELD_NODE}
  ${PROJECT_SOURCE_DIR}/tests/client/scenarios/drivers/node_driver.mjs)
