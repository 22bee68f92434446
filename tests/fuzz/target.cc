#include "tests/fuzz/target.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace nearfield::fuzz {
namespace {

constexpr std::string_view kMark = "\xA5|~|";

void WriteSeeds(const std::filesystem::path& corpus) {
  std::filesystem::create_directories(corpus);
  int number = 0;
  for (const std::string& seed : Seeds()) {
    std::ofstream file(corpus / ("seed-" + std::to_string(++number)), std::ios::binary);
    Require(!!(file << seed << std::flush), "the corpus can be written");
  }
}

}  // namespace

void Require(bool condition, std::string_view what) {
  if (condition) return;
  std::cerr << "not so: " << what << '\n';
  std::abort();
}

std::string Join(std::span<const std::string> parts) {
  std::string input;
  for (const std::string& part : parts) input.append(&part == parts.data() ? "" : kMark) += part;
  return input;
}

std::vector<std::string> Split(std::string_view input) {
  std::vector<std::string> parts;
  for (size_t end = 0; (end = input.find(kMark)) != std::string_view::npos;) {
    parts.emplace_back(input.substr(0, end));
    input.remove_prefix(end + kMark.size());
  }
  parts.emplace_back(input);
  return parts;
}

}  // namespace nearfield::fuzz

// The first argument that is not a flag names the corpus, or else one input to run again.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (const char* argument : std::span(*argv, *argc).subspan(1)) {
    if (argument[0] == '-') continue;
    if (!std::filesystem::is_regular_file(argument)) nearfield::fuzz::WriteSeeds(argument);
    break;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nearfield::fuzz::Run({reinterpret_cast<const char*>(data), size});
  return 0;
}
