# The library that programs link. Its public headers need Abseil, but neither gRPC nor Protobuf.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
add_library(nearfield_client ${sources})
nearfield_defaults(nearfield_client)
nearfield_unity(nearfield_client)
# The readers of files have these two as well, and a program takes them from either library.
set_source_files_properties(src/polygons/polygon.cc src/polygons/wkt.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_features(nearfield_client PUBLIC cxx_std_20)
target_include_directories(nearfield_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nearfield_client
  PUBLIC absl::status absl::statusor absl::time Threads::Threads
  PRIVATE nearfield_proto absl::cleanup absl::cord absl::strings)
add_library(Nearfield::client ALIAS nearfield_client)
