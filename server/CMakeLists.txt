# One target per folder. Includes point one way: rpc -> host -> {cluster, store, views} -> world -> index.
add_subdirectory(index)
add_subdirectory(world)
add_subdirectory(cluster)
add_subdirectory(store)
add_subdirectory(views)
add_subdirectory(host)

if(NEARFIELD_FUZZ)
  find_package(spdlog CONFIG REQUIRED)
  add_subdirectory(rpc EXCLUDE_FROM_ALL)
elseif(NOT NEARFIELD_SANITIZE)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(nlohmann_json CONFIG REQUIRED)
  find_package(spdlog CONFIG REQUIRED)
  add_subdirectory(rpc)

  add_executable(nearfield-server flags.cc logging.cc main.cc)
  nearfield_defaults(nearfield-server)
  target_compile_definitions(nearfield-server PRIVATE NEARFIELD_VERSION="${PROJECT_VERSION}")
  target_link_libraries(nearfield-server
    PRIVATE nearfield_rpc absl::synchronization CLI11::CLI11 nlohmann_json::nlohmann_json
            spdlog::spdlog)
  # Later versions of both log through Abseil, and have no such hooks.
  if(gRPC_VERSION VERSION_LESS 1.55 AND Protobuf_VERSION VERSION_LESS 3.22)
    set_source_files_properties(logging.cc PROPERTIES COMPILE_DEFINITIONS NEARFIELD_GRPC_LOG_HOOKS)
    target_link_libraries(nearfield-server PRIVATE gRPC::gpr protobuf::libprotobuf)
  endif()
endif()
