# The library that programs link. Its public headers need Abseil, but neither gRPC nor Protobuf.

add_library(nearfield_client
  src/checks.cc
  src/client.cc
  src/decode.cc
  src/ranges.cc
  src/world.cc
  src/connection/backoff.cc
  src/connection/call.cc
  src/connection/connection.cc
  src/connection/credentials.cc
  src/connection/loopback.cc
  src/connection/message_rows.cc
  src/connection/router.cc
  src/reading/assemblers.cc
  src/reading/requests.cc
  src/reading/scan_chunks.cc
  src/views/view_copies.cc
  src/views/view_feed.cc
  src/views/view_ledger.cc
  src/views/view_merge.cc
  src/views/view_stream.cc
  src/views/wire_round.cc
  src/writing/batch.cc
  src/writing/batch_encoder.cc
  src/writing/change.cc
  src/writing/inbox.cc
  src/writing/outbox.cc
  src/writing/row_checks.cc
  src/writing/update_stream.cc
  src/writing/writer.cc
  src/writing/writer_link.cc)
nearfield_defaults(nearfield_client)
target_compile_features(nearfield_client PUBLIC cxx_std_20)
target_include_directories(nearfield_client
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nearfield_client
  PUBLIC absl::status absl::statusor absl::time Threads::Threads
  PRIVATE nearfield_proto absl::cleanup absl::cord absl::strings)
add_library(Nearfield::client ALIAS nearfield_client)
