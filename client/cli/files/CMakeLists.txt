# The readers of files, with the parts of the command line that they share. Of the client library
# they use only the headers and polygons, so that they can be fuzzed without gRPC.

find_package(PkgConfig REQUIRED)
pkg_check_modules(file_readers REQUIRED IMPORTED_TARGET icu-uc libmagic RapidJSON)
find_library(CSV_LIBRARY csv REQUIRED)

set(polygons ../../cpp/src/polygons/polygon.cc ../../cpp/src/polygons/wkt.cc)
# Each is an object of its own in both libraries, so that a program links only one copy.
set_source_files_properties(${polygons} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(nearfield_files STATIC
  ${polygons}
  ../ids.cc
  ../text/escaping.cc
  ../text/numbers.cc
  ../text/output.cc
  ../text/progress_bar.cc
  ../text/record_printer.cc
  ../text/wkt.cc
  columns/column_map.cc
  columns/column_name.cc
  degrees.cc
  destination.cc
  file_kind.cc
  load_file.cc
  number_reader.cc
  read_entities.cc
  reading.cc
  row_parser.cc
  spool.cc
  temporary_bytes.cc
  text_input.cc
  frames/days.cc
  frames/moment.cc
  frames/timeline.cc
  frames/tracks.cc
  json/json_parser.cc
  json/marks.cc
  json/outline.cc
  json/read_json.cc
  json/row_builder.cc
  json/shape_builder.cc
  table/delimited_reader.cc
  table/layout.cc
  table/read_table.cc)
nearfield_defaults(nearfield_files)
nearfield_unity(nearfield_files)
target_include_directories(nearfield_files PUBLIC ${PROJECT_SOURCE_DIR}/client/cpp/include)
target_link_libraries(nearfield_files
  PUBLIC absl::statusor absl::strings absl::time
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::hash absl::str_format
          PkgConfig::file_readers ${CSV_LIBRARY})
# RapidJSON 1.1.0 adds to a null pointer to see whether its stack has room.
if(NEARFIELD_SANITIZE OR NEARFIELD_FUZZ)
  set_source_files_properties(json/json_parser.cc PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
