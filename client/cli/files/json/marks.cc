#include "client/cli/files/json/marks.h"

#include <array>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace nearfield::cli {
namespace {

constexpr size_t kMostColumns = 100;

// Whether an EPSG code is of longitude and latitude, on any datum.
bool IsGeographic(int code) {
  constexpr std::array kNewer = {4490, 4937, 4979, 6318, 6668, 7844};
  return (code >= 4120 && code <= 4327 && code != 4217) || (code >= 4600 && code <= 4646) ||
         (code >= 4657 && code <= 4765) || absl::c_linear_search(kNewer, code);
}

// A name such as "urn:ogc:def:crs:OGC:1.3:CRS84" or "EPSG:4326".
bool IsInDegrees(absl::string_view crs) {
  constexpr auto kDatums = std::to_array<absl::string_view>(
      {"CRS84", "CRS84H", "CRS83", "CRS27", "WGS84", "84", "NAD27", "NAD83", "ETRS89", "ED50"});
  const std::vector<std::string> words =
      absl::StrSplit(absl::StrReplaceAll(absl::AsciiStrToUpper(crs), {{" ", ""}}),
                     absl::ByAnyChar(":/#"), absl::SkipEmpty());
  // What follows a datum, as in "WGS 84 / UTM zone 33N", is a projection.
  if (!words.empty() && absl::c_linear_search(kDatums, words.back())) return true;
  return absl::c_any_of(words, [](const std::string& word) {
    int code = 0;
    return absl::SimpleAtoi(word, &code) && IsGeographic(code);
  });
}

}  // namespace

absl::Status MarkFinder::Open(Container container, Place place) {
  open_.push_back(coming_);
  return next_.Open(container, place);
}

absl::Status MarkFinder::Close() {
  open_.pop_back();
  coming_ = open_.empty() ? Part::kOther : open_.back();
  return next_.Close();
}

void MarkFinder::Key(const std::string& key) {
  const Part within = open_.back();
  if (within == Part::kCrs || within == Part::kCrsName) {
    coming_ = key == "name" || key == "code" || key == "href" || key == "urn" ? Part::kCrsName
                                                                              : Part::kCrs;
  } else if (within != Part::kOther || key == "properties") {
    coming_ = Part::kProperties;
  } else if (key == "crs") {
    coming_ = Part::kCrsName;
  } else {
    coming_ = key == "columns" && open_.size() == 1 ? Part::kHeader : Part::kOther;
  }
  next_.Key(key);
}

absl::Status MarkFinder::Scalar(Cell cell) {
  if (coming_ == Part::kCrsName && !cell.text.empty()) {
    (IsInDegrees(cell.text) ? marks_.crs_in_degrees : marks_.other_crs) = true;
  }
  if (coming_ == Part::kHeader && marks_.columns.size() < kMostColumns) {
    marks_.columns.push_back(cell.text.substr(0, kLongestName));
  }
  return next_.Scalar(std::move(cell));
}

}  // namespace nearfield::cli
