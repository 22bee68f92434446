find_package(nlohmann_json CONFIG REQUIRED)

nearfield_test(cli_test
  SOURCES
    cli_fixture.cc
    entity_test.cc
    history_test.cc
    import_test.cc
    query_test.cc
    replay_test.cc
    simulation_test.cc
    spaces_test.cc
    text_test.cc
    usage_test.cc
    watch_test.cc
    world_test.cc
  LIBRARIES nearfield_client nearfield_test_process nearfield_test_proxy
            absl::strings absl::str_format nlohmann_json::nlohmann_json)
add_dependencies(cli_test nearfield)
