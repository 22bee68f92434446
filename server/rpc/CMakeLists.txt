add_library(nearfield_rpc
  decode.cc
  encode.cc
  neighbors_reply.cc
  query_reply.cc
  reactors.cc
  read_replies.cc
  server.cc
  update_reply.cc
  update_stream.cc
  world_calls.cc)
nearfield_defaults(nearfield_rpc)
target_link_libraries(nearfield_rpc
  PUBLIC nearfield_host
  PRIVATE nearfield_proto gRPC::grpc++_reflection)
