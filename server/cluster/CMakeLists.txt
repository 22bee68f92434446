if(NEARFIELD_SANITIZE)
  return()
endif()

find_package(spdlog CONFIG REQUIRED)

add_custom_command(
  OUTPUT etcd.pb.cc etcd.pb.h etcd.grpc.pb.cc etcd.grpc.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> etcd.proto
  DEPENDS etcd.proto
  VERBATIM)
add_library(nearfield_etcd_proto etcd.pb.cc etcd.grpc.pb.cc)
target_include_directories(nearfield_etcd_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(nearfield_etcd_proto PUBLIC gRPC::grpc++ protobuf::libprotobuf)

add_library(nearfield_cluster etcd.cc etcd_link.cc membership.cc placement.cc)
nearfield_defaults(nearfield_cluster)
target_link_libraries(nearfield_cluster
  PUBLIC nearfield_world
  PRIVATE nearfield_etcd_proto spdlog::spdlog)
