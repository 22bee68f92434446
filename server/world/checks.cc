#include "server/world/checks.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"

namespace nearfield::server {
namespace {

bool Holds(const Range& range, double value) { return value >= range.min && value <= range.max; }

std::string Complaint(std::string_view field, double value, const Range& range) {
  if (std::isnan(value)) return Text(field, " is NaN");
  return Text(field, " is ", Number(value), ", but must be ", range.rule);
}

}  // namespace

std::string Number(double value) {
  if (std::isnan(value)) return "NaN";
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string Size(size_t bytes) {
  if (bytes < 1024) return Text(bytes, " bytes");
  const double kib = static_cast<double>(bytes) / 1024;
  return kib < 1024 ? absl::StrFormat("%.4g KiB", kib) : absl::StrFormat("%.5g MiB", kib / 1024);
}

std::string Quoted(std::string_view text) {
  size_t shown = std::min(text.size(), kMaxIdBytes);
  // Not in the middle of a UTF-8 character.
  while (shown > 0 && shown < text.size() && (text[shown] & 0xc0) == 0x80) --shown;
  return Text('"', absl::Utf8SafeCEscape({text.data(), shown}), shown < text.size() ? "..." : "",
              '"');
}

std::string Quoted(Id id) { return id.is_string() ? Quoted(id.text) : Text(id.integer); }

absl::Status CheckValue(std::string_view field, double value, const Range& range) {
  return Holds(range, value) ? absl::OkStatus() : Invalid(Complaint(field, value, range));
}

absl::Status CheckColumn(std::string_view field, std::span<const double> column,
                         const Range& range) {
  for (size_t row = 0; row < column.size(); ++row) {
    if (!Holds(range, column[row])) {
      return Invalid("row ", row, ": ", Complaint(field, column[row], range));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLength(std::string_view field, size_t size, size_t rows) {
  if (size == rows) return absl::OkStatus();
  return Invalid(field, " has ", size, size == 1 ? " value" : " values", " for ", rows,
                 rows == 1 ? " row" : " rows");
}

absl::Status CheckOrdered(std::string_view low_field, std::span<const double> low,
                          std::string_view high_field, std::span<const double> high) {
  for (size_t row = 0; row < high.size(); ++row) {
    if (low[row] > high[row]) {
      return Invalid("row ", row, ": the box is inverted: ", low_field, " is ", Number(low[row]),
                     " and ", high_field, " is ", Number(high[row]));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckIds(const IdColumn& ids, std::string_view world, IdType type) {
  if (type == IdType::kInt && !ids.strings.empty()) {
    return Invalid("world ", Quoted(world), " has integer ids, but got ", Quoted(ids.strings[0]),
                   "; create it with --ids string");
  }
  if (type == IdType::kString && !ids.integers.empty()) {
    return Invalid("world ", Quoted(world), " has string ids, but got the integer ",
                   ids.integers[0], "; send it in string_ids");
  }
  for (size_t row = 0; row < ids.strings.size(); ++row) {
    const size_t bytes = ids.strings[row].size();
    if (bytes == 0 || bytes > kMaxIdBytes) {
      return Invalid("row ", row, ": the id has ", bytes, " bytes, but must have 1 to ",
                     kMaxIdBytes);
    }
  }
  return absl::OkStatus();
}

absl::Status AnswerTooLarge(std::string_view size, size_t limit, std::string_view advice) {
  return absl::ResourceExhaustedError(Text("the answer would take ", size, ", over the limit of ",
                                           Size(limit), " (--max-answer-size); ", advice));
}

}  // namespace nearfield::server
