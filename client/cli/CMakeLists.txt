# The `nearfield` command.

find_package(CLI11 CONFIG REQUIRED)

add_subdirectory(files)

add_executable(nearfield
  access_flags.cc
  forms.cc
  interrupt.cc
  main.cc
  syntax.cc
  commands/cluster_commands.cc
  commands/demo_command.cc
  commands/entity_commands.cc
  commands/entity_printer.cc
  commands/export_command.cc
  commands/exporters.cc
  commands/file_commands.cc
  commands/file_flags.cc
  commands/map_command.cc
  commands/overlaps_command.cc
  commands/query_commands.cc
  commands/range_flags.cc
  commands/record_command.cc
  commands/sole_worker.cc
  commands/watch_command.cc
  commands/world_commands.cc
  commands/world_printer.cc
  commands/write_errors.cc)
nearfield_defaults(nearfield)
nearfield_unity(nearfield)
target_compile_options(nearfield PRIVATE ${NEARFIELD_NOT_HOT})
target_compile_definitions(nearfield PRIVATE NEARFIELD_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearfield PRIVATE
  nearfield_client nearfield_files nearfield_map CLI11::CLI11
  absl::flat_hash_set absl::statusor absl::str_format absl::strings absl::synchronization absl::time)
