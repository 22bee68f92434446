# The `nearfield` command.

find_package(CLI11 CONFIG REQUIRED)

add_executable(nearfield
  access_flags.cc
  forms.cc
  ids.cc
  main.cc
  syntax.cc
  commands/cluster_commands.cc
  commands/demo_command.cc
  commands/entity_commands.cc
  commands/entity_printer.cc
  commands/file_commands.cc
  commands/query_commands.cc
  commands/watch_command.cc
  commands/world_commands.cc
  commands/world_printer.cc
  commands/write_errors.cc
  files/column_map.cc
  files/delimited_reader.cc
  files/entity_file.cc
  files/file_kind.cc
  files/read_file.cc
  files/row_parser.cc
  text/escaping.cc
  text/numbers.cc
  text/output.cc
  text/progress_bar.cc
  text/record_printer.cc)
nearfield_defaults(nearfield)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS NEARFIELD_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearfield PRIVATE
  nearfield_client CLI11::CLI11
  absl::flat_hash_set absl::statusor absl::str_format absl::strings absl::synchronization absl::time)
