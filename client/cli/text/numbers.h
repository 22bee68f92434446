// Numbers as people type them and as we print them, whatever the locale.
//
//   ParseNumber("-.5");     // -0.5
//   ParseMask("0b101");     // 5
//   ParseIntegerId("7.0");  // 7
//   FormatNumber(0.1);      // "0.1"
//
// Thread-safe.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace nearfield::cli {

// A decimal number, "inf" or "nan", with an optional sign and spaces around it.
std::optional<double> ParseNumber(absl::string_view text);

// 64 tag bits in decimal, in hexadecimal after "0x", or in binary after "0b".
std::optional<uint64_t> ParseMask(absl::string_view text);

// An id that is exactly an unsigned 64-bit integer, also when a program wrote it as a float: "7",
// "7.0" or "7.000e+00". Spellings that say more than the integer does ("007", "+7"), or that may
// have lost digits ("1.23457E+18"), are not integer ids.
std::optional<uint64_t> ParseIntegerId(absl::string_view text);

// The shortest digits that read back as the same double.
std::string FormatNumber(double value);

}  // namespace nearfield::cli
