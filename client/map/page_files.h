// The files of client/map/page, which embed.cmake builds into the program.

#pragma once

#include <span>
#include <string_view>

namespace nearfield::map {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

std::span<const PageFile> PageFiles();

}  // namespace nearfield::map
