#include "client/cli/files/read_file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace nearfield::cli {
namespace {

absl::Status CannotRead(int error) {
  return absl::InvalidArgumentError(
      absl::StrCat(std::generic_category().message(error), "; give the path of a readable file"));
}

absl::StatusOr<std::string> ReadToEnd(std::FILE* file) {
  std::string bytes;
  std::array<char, 65536> block{};
  while (std::feof(file) == 0) {
    const size_t size = std::fread(block.data(), 1, block.size(), file);
    if (std::ferror(file) != 0) return CannotRead(errno);
    bytes.append(block.data(), size);
  }
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  if (path == "-") return ReadToEnd(stdin);
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return CannotRead(errno);
  const absl::Cleanup close = [file] { std::fclose(file); };
  return ReadToEnd(file);
}

}  // namespace nearfield::cli
