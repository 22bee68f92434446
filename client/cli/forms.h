// The forms in which values are written on the command line.
//
//   syntax.Option("--box", kBox, box_, "Entities that touch a box");
//
// A form checks only how a value is written. Whether a radius or a box makes sense is the server's
// to say. Thread-safe.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "client/cli/syntax.h"
#include "client/cli/text/record_printer.h"
#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/ticks.h"

namespace nearfield::cli {

// Fills `numbers` from a list with commas, which must have just as many.
bool ParseNumbers(absl::string_view text, std::span<double> numbers);

// A shape that is written as its first `kSize` numbers, in the order of its members.
template <typename Figure, size_t kSize>
std::optional<Figure> ParseShape(absl::string_view text) {
  std::array<double, kSize> numbers{};
  if (!ParseNumbers(text, numbers)) return std::nullopt;
  return std::apply(
      [](double x, double y, auto... rest) {
        return Figure{{x, y}, rest...};
      },
      numbers);
}

extern const Form<Box> kBox;
extern const Form<Box> kPointOrBox;  // A point is a box whose corners are equal.
extern const Form<uint64_t> kWholeNumber;
extern const Form<uint64_t> kMask;
extern const Form<IdType> kTypeOfIds;
extern const Form<Format> kFormat;
extern const Form<std::string> kAddress;
extern const Form<std::string> kAddresses;
extern const Form<std::vector<std::string>> kNames;

Form<std::string> Text(const char* placeholder);
Form<uint32_t> Count(const char* placeholder);
Form<double> Number(const char* placeholder);
Form<double> PositiveNumber(const char* placeholder);

// Declares --format, which the commands that print a table by default share.
void DeclareFormat(Syntax& syntax, Format& format);
// Declares --any-tags, --all-tags and --no-tags.
void DeclareFilter(Syntax& syntax, TagFilter& filter);
// Declares --tick.
void DeclareTick(Syntax& syntax, TickChoice& tick);

}  // namespace nearfield::cli
