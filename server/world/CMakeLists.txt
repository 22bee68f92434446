find_library(HWY_CONTRIB hwy_contrib REQUIRED)

add_library(nearfield_world
  allowance.cc
  barrier.cc
  batch.cc
  cell_sizing.cc
  change_set.cc
  checks.cc
  checksum.cc
  entity_table.cc
  id_table.cc
  journal.cc
  later_changes.cc
  mailbox.cc
  neighbor_finder.cc
  neighbors.cc
  owned_entities.cc
  population.cc
  publication.cc
  queries.cc
  query_run.cc
  recovery.cc
  roster.cc
  row_order.cc
  scales.cc
  searcher.cc
  settings.cc
  snapshot.cc
  stored_entity.cc
  timeline.cc
  upkeep.cc
  world.cc
  writer_link.cc)
nearfield_defaults(nearfield_world)
target_link_libraries(nearfield_world
  PUBLIC nearfield_index absl::status absl::statusor absl::str_format absl::strings absl::time
         absl::flat_hash_map absl::flat_hash_set
  PRIVATE ${HWY_CONTRIB})
