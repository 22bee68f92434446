# Programs to copy from. The tests run them all, and stock_grpc.py too.

find_package(CLI11 CONFIG REQUIRED)

add_executable(nearfield-game-server game_server.cc)
nearfield_defaults(nearfield-game-server)
target_link_libraries(nearfield-game-server PRIVATE nearfield_client CLI11::CLI11 absl::str_format)

add_executable(nearfield-first-program first_program.cc)
nearfield_defaults(nearfield-first-program)
target_link_libraries(nearfield-first-program PRIVATE nearfield_client)

# The tests run the rules by brute force too.
add_library(nearfield_bug_rules bugs/rules.cc)
nearfield_defaults(nearfield_bug_rules)
target_link_libraries(nearfield_bug_rules PUBLIC nearfield_client)

add_executable(nearfield-bugs bugs/main.cc bugs/process.cc bugs/worker.cc)
nearfield_defaults(nearfield-bugs)
nearfield_unity(nearfield-bugs)
target_link_libraries(nearfield-bugs PRIVATE
  nearfield_bug_rules CLI11::CLI11 absl::str_format absl::strings)

set_property(SOURCE bugs/main.cc PROPERTY COMPILE_OPTIONS ${NEARFIELD_NOT_HOT})
set_property(SOURCE bugs/main.cc game_server.cc
  APPEND PROPERTY COMPILE_DEFINITIONS NEARFIELD_VERSION="${PROJECT_VERSION}")
