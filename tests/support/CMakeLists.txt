# Runs the project's programs for tests, and cuts their connections.

add_library(nearfield_test_process child_process.cc process_usage.cc server_process.cc)
nearfield_defaults(nearfield_test_process)
nearfield_unity(nearfield_test_process)
target_compile_definitions(nearfield_test_process
  PRIVATE NEARFIELD_PROGRAM_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
if(TARGET nearfield-server)
  add_dependencies(nearfield_test_process nearfield-server)
endif()

add_library(nearfield_test_proxy tcp_proxy.cc)
nearfield_defaults(nearfield_test_proxy)
target_link_libraries(nearfield_test_proxy PUBLIC Threads::Threads)

add_library(grpc_for_tsan OBJECT EXCLUDE_FROM_ALL grpc_for_tsan.cc)
nearfield_defaults(grpc_for_tsan)
target_link_libraries(grpc_for_tsan PUBLIC absl::synchronization gRPC::grpc++)
target_link_options(grpc_for_tsan INTERFACE -rdynamic)
