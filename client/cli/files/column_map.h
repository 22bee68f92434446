// Works out which of a file's columns holds what, from their names and the user's flags.
//
//   absl::StatusOr<ColumnMap> map = MapColumns({"Name", "Lat", "Lon"}, {});
//   (*map)[Field::kX];  // 2
//
// Thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nearfield::cli {

// What a column can mean.
enum class Field { kId, kX, kY, kMinX, kMinY, kMaxX, kMaxY, kTags, kData, kTtl, kFrame };

inline constexpr std::array kCorners = {Field::kMinX, Field::kMinY, Field::kMaxX, Field::kMaxY};

template <typename T>
class PerField {
 public:
  T& operator[](Field field) { return values_[static_cast<size_t>(field)]; }
  const T& operator[](Field field) const { return values_[static_cast<size_t>(field)]; }

 private:
  std::array<T, static_cast<size_t>(Field::kFrame) + 1> values_{};
};

struct ColumnChoices {
  // The columns that flags such as --x name.
  PerField<std::optional<std::string>> named;
  // Columns to pass over even if they have one of the usual names.
  std::vector<std::string> ignored;
  // Whether a frame column is needed. If not, one is passed over.
  bool frames = false;
};

// Each field's column, from 0. It has both of x and y, or all four corners, or all six.
using ColumnMap = PerField<std::optional<size_t>>;

// Case, punctuation and a unit in brackets do not matter in a name. Where two columns could hold
// one field, the error names the flag that settles it.
absl::StatusOr<ColumnMap> MapColumns(const std::vector<std::string>& names,
                                     const ColumnChoices& choices);

// Such as "x from "Lon", y from "Lat"", so that the user sees how a file was understood.
std::string DescribeColumns(const ColumnMap& map, const std::vector<std::string>& names);

}  // namespace nearfield::cli
