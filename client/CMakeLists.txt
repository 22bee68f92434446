# The client library, the command line and the examples.

add_subdirectory(cpp)
add_subdirectory(map)
add_subdirectory(cli)
add_subdirectory(examples)
