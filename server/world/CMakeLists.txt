find_library(HWY_CONTRIB hwy_contrib REQUIRED)

add_library(nearfield_world
  batch.cc
  cell_sizing.cc
  checks.cc
  entity_table.cc
  id_table.cc
  neighbor_finder.cc
  neighbors.cc
  population.cc
  queries.cc
  query_run.cc
  row_order.cc
  searcher.cc
  settings.cc
  snapshot.cc
  stored_entity.cc
  update_run.cc
  upkeep.cc)
nearfield_defaults(nearfield_world)
target_link_libraries(nearfield_world
  PUBLIC nearfield_index absl::status absl::statusor absl::str_format absl::strings absl::time
  PRIVATE ${HWY_CONTRIB})
