# Writes to OUTPUT the C++ source that defines PageFiles() as the contents of FILES, in ROOT.

set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name "${ROOT}" "${path}")
  file(READ "${path}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND entries "      {\"${name}\", \"${bytes}\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"client/map/page_files.h\"

std::span<const nearfield::map::PageFile> nearfield::map::PageFiles() {
  static constexpr PageFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
