#include "client/cli/files/columns/column_name.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace nearfield::cli {
namespace {

constexpr auto kUnits = std::to_array<Unit>({
    {"m metre metres meter meters", Unit::kLength, 1},
    {"km kilometre kilometres kilometer kilometers", Unit::kLength, 1000},
    {"cm", Unit::kLength, 0.01},
    {"mm", Unit::kLength, 0.001},
    {"ft foot feet", Unit::kLength, 0.3048},
    {"yd yards", Unit::kLength, 0.9144},
    {"mi mile miles", Unit::kLength, 1609.344},
    {"nmi", Unit::kLength, 1852},
    {"deg degree degrees", Unit::kAngle, 1},
    {"rad radian radians", Unit::kAngle, 180 / std::numbers::pi},
    {"gon", Unit::kAngle, 0.9},
    {"arcsec", Unit::kAngle, 1.0 / 3600},
    {"ms milliseconds", Unit::kTime, 0.001},
    {"min minutes", Unit::kTime, 60},
    {"h hr hours", Unit::kTime, 3600},
    {"d days", Unit::kTime, 86400},
});

std::vector<std::string> WordsIn(absl::string_view name) {
  std::string spaced;
  char before = ' ';
  for (const char c : name) {
    if (absl::ascii_isupper(c) && absl::ascii_islower(before)) spaced += ' ';
    spaced += absl::ascii_isalpha(c) ? absl::ascii_tolower(c) : ' ';
    before = c;
  }
  return absl::StrSplit(spaced, ' ', absl::SkipEmpty());
}

}  // namespace

bool HasWord(absl::string_view name, absl::string_view words) {
  const std::vector<absl::string_view> wanted = absl::StrSplit(words, ' ');
  return absl::c_any_of(
      WordsIn(name), [&](const std::string& word) { return absl::c_linear_search(wanted, word); });
}

bool NamesDegrees(absl::string_view x, absl::string_view y) {
  const std::string lon = absl::StrReplaceAll(
      absl::AsciiStrToLower(x), {{"longitude", " lon "}, {"long", "lon"}, {"lng", "lon"}});
  const std::string lat = absl::StrReplaceAll(absl::AsciiStrToLower(y), {{"latitude", " lat "}});
  // Words that are run together count if the names are alike but for them, as "minlon", "minlat".
  if (lon != lat && absl::StrReplaceAll(lon, {{"lon", "lat"}}) == lat) return true;
  return (HasWord(x, "lon long lng longitud") || HasWord(lon, "lon") ||
          lon.substr(0, lon.find_first_of(" ([")) == "west") &&
         (HasWord(y, "lat latitud") || HasWord(lat, "lat") ||
          lat.substr(0, lat.find_first_of(" ([")) == "south");
}

absl::string_view BracketsOf(absl::string_view name) {
  return name.substr(std::min(name.find_first_of("([", 1), name.size()));
}

bool CountsBackward(absl::string_view name, bool is_longitude) {
  // Such as "(E/W)" and "(west is negative)" explain the usual signs, and "(d m s)" the parts.
  if (HasWord(name, is_longitude ? "e east" : "n north") || HasWord(name, "negative neg minus m") ||
      absl::StrContains(BracketsOf(name), '-')) {
    return false;
  }
  // Elsewhere it may be part of what the column is of, as in "ship's longitude".
  const std::vector<std::string> words = WordsIn(name);
  const absl::string_view ending = words.size() < 2 ? absl::string_view() : words.back();
  return HasWord(BracketsOf(name).empty() ? ending : BracketsOf(name),
                 is_longitude ? "w west degw" : "s south degs");
}

std::optional<Unit> UnitOf(absl::string_view name) {
  const absl::string_view brackets = BracketsOf(name);
  const std::vector<std::string> words = WordsIn(
      absl::StrReplaceAll(brackets.empty() ? name : brackets, {{"°", " deg "}, {"(in ", "("}}));
  if (brackets.empty() ? words.size() < 2 : words.size() != 1) return std::nullopt;
  for (const Unit& unit : kUnits) {
    if (HasWord(unit.names, words.back())) return unit;
  }
  return std::nullopt;
}

}  // namespace nearfield::cli
