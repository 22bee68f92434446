find_package(spdlog CONFIG REQUIRED)

add_library(nearfield_host
  host.cc
  hosted_world.cc
  memory.cc
  saver.cc
  shard.cc
  task.cc
  worker_pool.cc)
nearfield_defaults(nearfield_host)
target_link_libraries(nearfield_host PUBLIC nearfield_store nearfield_world PRIVATE spdlog::spdlog)
