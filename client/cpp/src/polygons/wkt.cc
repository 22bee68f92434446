// Polygons as well-known text. It is read here so that the library needs no other for it.

#include <charconv>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/src/legal.h"
#include "nearfield/polygon.h"

namespace nearfield {
namespace {

// Each method that reads returns false once something else was expected.
class WktReader {
 public:
  explicit WktReader(std::string_view text) : rest_(text.data(), text.size()), size_(text.size()) {}

  absl::StatusOr<Polygon> Polygons() {
    std::vector<Polygon::Part> parts;
    if (ReadAll(parts)) return Polygon::FromParts(std::move(parts));
    return absl::InvalidArgumentError(absl::StrCat(
        "the WKT needs ", expected_,
        rest_.empty() ? " at its end" : absl::StrCat(" at character ", size_ - rest_.size() + 1),
        "; write it as in POLYGON ((0 0, 4 0, 0 3, 0 0))"));
  }

 private:
  bool ReadAll(std::vector<Polygon::Part>& parts) {
    // PostGIS starts with this.
    double srid = 0;
    if (Take("SRID=") && !(TakeNumber(srid) && Take(";"))) return Expected("a number and a ;");
    const bool several = Take("MULTI");
    if (!Take("POLYGON")) return Expected("POLYGON or MULTIPOLYGON");
    Take("Z");
    Take("M");
    if (!Take("EMPTY") && !(several ? Read(parts) : Read(parts.emplace_back()))) return false;
    SkipSpace();
    return rest_.empty() || Expected("to end");
  }

  template <typename Item>
  bool Read(std::vector<Item>& list) {
    if (!Take("(")) return Expected("a (");
    do {
      if (!Read(list.emplace_back())) return false;
    } while (Take(","));
    return Take(")") || Expected("a comma or a )");
  }

  bool Read(Vertex& vertex) {
    if (!TakeNumber(vertex.x) || !TakeNumber(vertex.y)) return Expected("a number");
    double z_or_m = 0;
    if (TakeNumber(z_or_m)) TakeNumber(z_or_m);
    return true;
  }

  bool TakeNumber(double& number) {
    SkipSpace();
    const bool plus = absl::StartsWith(rest_, "+") && !absl::StartsWith(rest_, "+-");
    const char* const end = rest_.data() + rest_.size();
    const auto [next, error] = std::from_chars(rest_.data() + (plus ? 1 : 0), end, number);
    if (error != std::errc()) return false;
    // Or 1.2.3 and 1-2 would each pass for two numbers.
    if (next != end && !absl::StrContains(" \t\r\n,);", *next)) return false;
    rest_.remove_prefix(next - rest_.data());
    return true;
  }

  bool Take(absl::string_view word) {
    SkipSpace();
    if (!absl::StartsWithIgnoreCase(rest_, word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void SkipSpace() { rest_ = absl::StripLeadingAsciiWhitespace(rest_); }

  bool Expected(const char* what) {
    expected_ = what;
    return false;
  }

  absl::string_view rest_;
  size_t size_;
  const char* expected_ = "";
};

void WriteWkt(const Vertex& vertex, std::string& text) {
  absl::StrAppend(&text, internal::Digits(vertex.x), " ", internal::Digits(vertex.y));
}

template <typename Item>
void WriteWkt(const std::vector<Item>& list, std::string& text) {
  text += '(';
  for (const Item& item : list) {
    if (&item != &list.front()) text += ", ";
    WriteWkt(item, text);
  }
  text += ')';
}

}  // namespace

absl::StatusOr<Polygon> Polygon::FromWkt(std::string_view text) {
  return WktReader(text).Polygons();
}

std::string Polygon::ToWkt() const {
  if (empty()) return "POLYGON EMPTY";
  const bool several = parts().size() > 1;
  std::string text = several ? "MULTIPOLYGON " : "POLYGON ";
  several ? WriteWkt(parts(), text) : WriteWkt(parts().front(), text);
  return text;
}

}  // namespace nearfield
