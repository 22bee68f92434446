add_library(nearfield_rpc
  ack_encoder.cc
  decode.cc
  encode.cc
  entity_replies.cc
  neighbors_reply.cc
  query_reply.cc
  reactors.cc
  server.cc
  read_reply.cc
  update_reply.cc
  update_stream.cc
  view_chunk.cc
  view_stream.cc
  world_calls.cc)
nearfield_defaults(nearfield_rpc)
target_link_libraries(nearfield_rpc
  PUBLIC nearfield_host
  PRIVATE nearfield_proto nearfield_views gRPC::grpc++_reflection)
