# The live map: its page in Chromium, its HTTP server, and the demo that shows it.

add_test(NAME map.install COMMAND ${PROJECT_SOURCE_DIR}/.ci/npm-install ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(map.install PROPERTIES FIXTURES_SETUP map_packages)

file(GLOB tests CONFIGURE_DEPENDS *_test.js)
foreach(test IN LISTS tests)
  get_filename_component(name ${test} NAME_WE)
  add_test(NAME map.${name} COMMAND node ${test})
  set_tests_properties(map.${name} PROPERTIES
    ENVIRONMENT "PROGRAMS=$<TARGET_FILE_DIR:nearfield>"
    FIXTURES_REQUIRED map_packages
    TIMEOUT 300)
endforeach()
