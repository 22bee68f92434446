# Programs to copy from. The tests run them all, and stock_grpc.py too.

find_package(CLI11 CONFIG REQUIRED)

add_executable(nearfield-first-program first_program.cc)
nearfield_defaults(nearfield-first-program)
target_link_libraries(nearfield-first-program PRIVATE nearfield_client)

add_executable(nearfield-swarm swarm.cc)
nearfield_defaults(nearfield-swarm)
target_link_libraries(nearfield-swarm PRIVATE nearfield_client CLI11::CLI11 absl::str_format)
