#include "client/cli/files/json/marks.h"

#include <array>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace nearfield::cli {
namespace {

constexpr size_t kMostColumns = 100;

// A name such as "urn:ogc:def:crs:OGC:1.3:CRS84" or "EPSG:4326".
bool IsInDegrees(absl::string_view crs) {
  // WGS 84, and the datums of continents and large countries, which lie within metres of it.
  constexpr auto kCodes = std::to_array<absl::string_view>(
      {"CRS84", "CRS84H", "CRS83", "WGS84", "WGS 84", "84",   "4326", "4979", "4258", "4269",
       "4283",  "4167",   "4171",  "4490",  "4612",   "4617", "4674", "6318", "6668", "7844"});
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToUpper(crs), absl::ByAnyChar(":/#"));
  return absl::c_any_of(words, [&](const std::string& word) {
    return absl::c_linear_search(kCodes, absl::StripAsciiWhitespace(word));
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
