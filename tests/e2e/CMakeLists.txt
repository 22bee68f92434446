nearfield_test(e2e_test
  SOURCES bugs_test.cc examples_test.cc many_clients_test.cc restart_test.cc shutdown_test.cc
  LIBRARIES nearfield_bug_rules nearfield_test_model_world nearfield_test_process
            nearfield_test_proxy absl::str_format)
add_dependencies(e2e_test nearfield nearfield-first-program nearfield-bugs)

set_property(SOURCE examples_test.cc PROPERTY COMPILE_DEFINITIONS
  NEARFIELD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  NEARFIELD_STUB_DIR="${CMAKE_CURRENT_BINARY_DIR}/stubs"
  NEARFIELD_PYTHON="${NEARFIELD_PYTHON}"
  NEARFIELD_PROTOC="$<TARGET_FILE:protobuf::protoc>"
  NEARFIELD_GRPC_PYTHON_PLUGIN="${NEARFIELD_GRPC_PYTHON_PLUGIN}")

add_subdirectory(cluster)
add_subdirectory(crashes)
add_subdirectory(protocol)
