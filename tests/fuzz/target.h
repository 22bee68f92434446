// What a fuzz target defines, and what it may use. target.cc hands it to libFuzzer.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nearfield::fuzz {

// Must survive any input.
void Run(std::string_view input);

// Inputs to start from. They are written into the corpus's folder at each start.
std::vector<std::string> Seeds();

// Has libFuzzer report the input, unless `condition` holds.
void Require(bool condition, std::string_view what);

// For an input of several parts. They have a mark between them, and no lengths for a mutation to
// put wrong.
std::string Join(std::span<const std::string> parts);
std::vector<std::string> Split(std::string_view input);

}  // namespace nearfield::fuzz
