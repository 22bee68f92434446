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

if(NOT NEARFIELD_SANITIZE)
  # What a cluster adds.
  add_library(nearfield_cluster_host keeper.cc node.cc pairing.cc router.cc)
  nearfield_defaults(nearfield_cluster_host)
  target_link_libraries(nearfield_cluster_host
    PUBLIC nearfield_cluster nearfield_host
    PRIVATE spdlog::spdlog)
endif()
