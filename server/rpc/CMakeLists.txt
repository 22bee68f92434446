find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

# What each call does.
add_library(nearfield_calls
  ack_encoder.cc
  admit_batch.cc
  decode.cc
  encode.cc
  entity_replies.cc
  grant.cc
  metrics.cc
  neighbors_reply.cc
  parsed_size.cc
  query_reply.cc
  read_reply.cc
  update_reply.cc
  update_stream.cc
  view_chunk.cc
  view_stream.cc
  world_calls.cc)
nearfield_defaults(nearfield_calls)
target_link_libraries(nearfield_calls
  PUBLIC nearfield_host
  PRIVATE nearfield_proto nearfield_views prometheus-cpp::pull spdlog::spdlog)

# How gRPC carries them.
add_library(nearfield_rpc
  cluster_calls.cc
  connections.cc
  file_watch.cc
  forwarder.cc
  listener.cc
  open_sockets.cc
  reactors.cc
  relay.cc
  route.cc
  server.cc
  ticket.cc
  tls.cc
  tokens.cc)
nearfield_defaults(nearfield_rpc)
target_link_libraries(nearfield_rpc
  PUBLIC nearfield_calls nearfield_cluster_host
  PRIVATE nearfield_proto nearfield_views gRPC::grpc++_reflection OpenSSL::SSL
          prometheus-cpp::pull spdlog::spdlog)

# Reflection needs both services' descriptors. No code refers to them, so the linker must be told to.
add_custom_command(
  OUTPUT health.pb.cc health.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. health.proto
  DEPENDS health.proto
  VERBATIM)
add_library(nearfield_health_proto health.pb.cc)
target_link_libraries(nearfield_health_proto PRIVATE protobuf::libprotobuf)
target_link_libraries(nearfield_rpc PRIVATE nearfield_health_proto)
target_link_options(nearfield_rpc INTERFACE
  LINKER:--undefined=descriptor_table_health_2eproto
  LINKER:--undefined=descriptor_table_nearfield_2fv1_2fservice_2eproto)
