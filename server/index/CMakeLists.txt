find_package(hwy CONFIG REQUIRED)

add_library(nearfield_index
  block.cc
  cell.cc
  cover.cc
  gate.cc
  lattice.cc
  scan.cc
  space.cc
  tile_directory.cc
  word_lock.cc)
nearfield_defaults(nearfield_index)
target_link_libraries(nearfield_index
  PUBLIC absl::btree absl::function_ref absl::hash hwy::hwy Threads::Threads
  PRIVATE absl::inlined_vector)
