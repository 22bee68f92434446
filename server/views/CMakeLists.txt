add_library(nearfield_views
  view.cc
  view_set.cc
  view_spec.cc)
nearfield_defaults(nearfield_views)
target_link_libraries(nearfield_views PUBLIC nearfield_world)
