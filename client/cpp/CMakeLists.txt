# The library that programs link. Its public headers need Abseil, but neither gRPC nor Protobuf.

add_library(nearfield_client
  src/assemblers.cc
  src/backoff.cc
  src/batch.cc
  src/batch_encoder.cc
  src/call.cc
  src/change.cc
  src/checks.cc
  src/client.cc
  src/connection.cc
  src/credentials.cc
  src/decode.cc
  src/inbox.cc
  src/loopback.cc
  src/outbox.cc
  src/requests.cc
  src/router.cc
  src/scan_chunks.cc
  src/update_stream.cc
  src/view_copies.cc
  src/view_feed.cc
  src/view_ledger.cc
  src/view_merge.cc
  src/view_stream.cc
  src/wire_round.cc
  src/world.cc
  src/writer.cc
  src/writer_link.cc)
nearfield_defaults(nearfield_client)
target_compile_features(nearfield_client PUBLIC cxx_std_20)
target_include_directories(nearfield_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nearfield_client
  PUBLIC absl::status absl::statusor absl::time Threads::Threads
  PRIVATE nearfield_proto absl::cleanup absl::cord absl::strings)
add_library(Nearfield::client ALIAS nearfield_client)
