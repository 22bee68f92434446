# One target per folder. Includes point one way: rpc -> host -> {store, views} -> world -> index.
add_subdirectory(index)
add_subdirectory(world)
add_subdirectory(store)
add_subdirectory(views)
add_subdirectory(host)

if(NOT NEARFIELD_SANITIZE)
  find_package(CLI11 CONFIG REQUIRED)
  find_package(spdlog CONFIG REQUIRED)
  add_subdirectory(rpc)

  add_executable(nearfield-server flags.cc main.cc)
  nearfield_defaults(nearfield-server)
  target_compile_definitions(nearfield-server PRIVATE NEARFIELD_VERSION="${PROJECT_VERSION}")
  target_link_libraries(nearfield-server
    PRIVATE nearfield_rpc absl::synchronization CLI11::CLI11 spdlog::spdlog)
endif()
