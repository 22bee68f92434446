// Reads the numbers of one file, which all have the same decimal mark.
//
//   NumberReader numbers(std::nullopt, /*point_is_usual=*/false);
//   numbers.Read("1,234");    // An error: 1.234, or 1234?
//   numbers.Read("1.234,5");  // 1234.5
//   numbers.Read("1,234");    // Now 1.234.
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

enum class DecimalMark : char { kPoint = '.', kComma = ',' };

// Whether `text` is a number with one mark or the other.
bool LooksLikeNumber(absl::string_view text);

class NumberReader {
 public:
  // `point_is_usual` says that "1.234" is no thousand, so long as no number shows a decimal comma.
  NumberReader(std::optional<DecimalMark> stated, bool point_is_usual)
      : mark_(stated), stated_(stated.has_value()), point_is_usual_(point_is_usual) {}

  // For a sample, before any Read. Of its numbers that can only be read one way, most decide.
  void Learn(absl::string_view text);

  // A finite number. An error's message goes on from the quoted text.
  absl::StatusOr<double> Read(absl::string_view text);
  // Likewise for an amount, which unlike a coordinate often has thousands and no decimals.
  absl::StatusOr<double> ReadAmount(absl::string_view text);

  // As ParseIntegerId, but with the file's mark: "7,0" may be 7, and then "7.000" is not.
  std::optional<uint64_t> ReadInteger(absl::string_view text) const;

  bool has_decimal_commas() const { return mark_ == DecimalMark::kComma; }

 private:
  std::optional<DecimalMark> mark_;
  bool stated_;
  bool point_is_usual_;
  int lead_ = 0;  // Of `mark_` over the other, in the sample.
};

}  // namespace nearfield::cli
