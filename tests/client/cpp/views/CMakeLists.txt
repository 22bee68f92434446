nearfield_test(views_test
  SOURCES game_server_test.cc load_test.cc random_test.cc viewer.cc views_test.cc wire_test.cc
  LIBRARIES nearfield_proto nearfield_test_model_world nearfield_test_process nearfield_test_proxy)
add_dependencies(views_test nearfield-game-server)
