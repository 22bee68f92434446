#include "client/cpp/src/checks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace nearfield::internal {
namespace {

constexpr double kMaxCoordinate = 1e15;
constexpr double kMaxTtlSeconds = 1e9;
constexpr size_t kMaxDataLength = 4096;
constexpr size_t kMaxNameLength = 64;

// False for NaN too.
bool IsCoordinate(double value) { return std::abs(value) <= kMaxCoordinate; }

std::string CoordinateFault(const char* column, double value) {
  if (std::isnan(value)) return absl::StrCat(column, " is NaN");
  return absl::StrCat(column, " is ", value, ", beyond ±1e15");
}

absl::Status LengthError(const char* column, size_t size, const char* other, size_t expected) {
  return absl::InvalidArgumentError(
      absl::StrCat(column, " has ", size, " values, but ", other, " has ", expected));
}

absl::Status CheckIdType(const EntityColumns& rows, const WorldRules& rules) {
  if (!rows.ids.empty() && !rows.string_ids.empty()) return absl::InvalidArgumentError(kMixedIds);
  if (rules.id_type == IdType::kInt && !rows.string_ids.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "world \"", rules.name, "\" has integer ids, but got \"",
        absl::CHexEscape(rows.string_ids.front().substr(0, kMaxStringIdLength)), "\""));
  }
  if (rules.id_type == IdType::kString && !rows.ids.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "world \"", rules.name, "\" has string ids, but got the integer ", rows.ids.front()));
  }
  return absl::OkStatus();
}

absl::Status CheckDataSize(const EntityColumns& rows, size_t count) {
  const size_t bytes = rows.data.has_value() ? rows.data->size() : 0;
  if (rows.data_lengths.empty()) {
    if (bytes == 0 || (count > 0 && bytes % count == 0)) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("data has ", bytes, " bytes, which ", count,
                                                   " rows cannot share; give data_lengths"));
  }
  if (!rows.data.has_value()) return absl::InvalidArgumentError("data_lengths needs data");
  const size_t sum = std::accumulate(rows.data_lengths.begin(), rows.data_lengths.end(), size_t{0});
  if (sum == bytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("data has ", bytes, " bytes, but data_lengths adds up to ", sum));
}

std::optional<std::string> BoxFault(const EntityColumns& rows, size_t row, bool wraps) {
  const Point low{rows.x[row], rows.y[row]};
  const Point high{rows.max_x[row], rows.max_y[row]};
  if (!IsCoordinate(high.x)) return CoordinateFault("max_x", high.x);
  if (!IsCoordinate(high.y)) return CoordinateFault("max_y", high.y);
  if (high.x < low.x) return absl::StrCat("max_x is ", high.x, ", less than x, ", low.x);
  if (high.y < low.y) return absl::StrCat("max_y is ", high.y, ", less than y, ", low.y);
  if (wraps && high != low) return "it is a box, but a wrapping world holds only points";
  return std::nullopt;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  // By the length of its encoding, the least code point that needs so many bytes.
  constexpr char32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const size_t length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4 || length - 1 > text.size() - i) return false;
    char32_t code = lead & (0x7F >> length);
    for (const size_t end = i + length - 1; i < end; ++i) {
      if ((text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kLeast[length] || code > 0x10FFFF || surrogate) return false;
  }
  return true;
}

std::string SendableName(std::string_view name) {
  std::string text(name);
  if (IsUtf8(text)) return text;
  return absl::CHexEscape(text);
}

const char* StringIdFault(std::string_view id) {
  if (id.empty()) return "the id is empty";
  if (id.size() > kMaxStringIdLength) return "the id is longer than 128 bytes";
  return IsUtf8(id) ? nullptr : "the id is not UTF-8";
}

absl::Status RowError(size_t row, const std::string& why) {
  return absl::InvalidArgumentError(absl::StrCat("row ", row, ": ", why));
}

absl::Status CheckWriterName(std::string_view name) {
  const auto legal = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= kMaxNameLength && name.front() != '.' &&
      std::all_of(name.begin(), name.end(), legal)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a writer's name is 1 to 64 of A-Za-z0-9._-, not starting with a dot, but got \"",
      absl::CHexEscape(std::string(name.substr(0, 2 * kMaxNameLength))), "\""));
}

absl::Status CheckColumns(const Change& change, const WorldRules& rules) {
  const EntityColumns& rows = change.rows;
  if (absl::Status status = CheckIdType(rows, rules); !status.ok()) return status;

  const size_t count = change.size();
  const auto misfits = [count](auto column) { return !column.empty() && column.size() != count; };
  if (misfits(rows.x)) return LengthError("x", rows.x.size(), "ids", count);
  if (rows.y.size() != rows.x.size()) return LengthError("y", rows.y.size(), "x", rows.x.size());
  if (!rows.max_x.empty() && rows.max_x.size() != rows.x.size()) {
    return LengthError("max_x", rows.max_x.size(), "x", rows.x.size());
  }
  if (rows.max_y.size() != rows.max_x.size()) {
    return LengthError("max_y", rows.max_y.size(), "max_x", rows.max_x.size());
  }
  if (misfits(rows.tags)) return LengthError("tags", rows.tags.size(), "ids", count);
  if (misfits(rows.ttl_seconds)) {
    return LengthError("ttl_seconds", rows.ttl_seconds.size(), "ids", count);
  }
  if (misfits(rows.data_lengths)) {
    return LengthError("data_lengths", rows.data_lengths.size(), "ids", count);
  }
  if (misfits(change.removal.priorities)) {
    return LengthError("priorities", change.removal.priorities.size(), "ids", count);
  }
  if (change.removal.priority.has_value() && !change.removal.priorities.empty()) {
    return absl::InvalidArgumentError("give priority or priorities, not both");
  }
  if (change.has_priorities() && !rules.stepped.value_or(true)) {
    return absl::InvalidArgumentError(
        absl::StrCat("world \"", rules.name, "\" is not stepped, so a remove has no priority"));
  }
  return CheckDataSize(rows, count);
}

std::optional<BadRow> FindBadRow(const Change& change, const WorldRules& rules) {
  const EntityColumns& rows = change.rows;
  const size_t count = change.size();
  const size_t equal_length = rows.data.has_value() && count > 0 ? rows.data->size() / count : 0;
  for (size_t row = 0; row < count; ++row) {
    if (!rows.string_ids.empty()) {
      if (const char* fault = StringIdFault(rows.string_ids[row])) return BadRow{row, fault};
    }
    if (!rows.x.empty()) {
      if (!IsCoordinate(rows.x[row])) return BadRow{row, CoordinateFault("x", rows.x[row])};
      if (!IsCoordinate(rows.y[row])) return BadRow{row, CoordinateFault("y", rows.y[row])};
    }
    if (!rows.max_x.empty()) {
      if (auto fault = BoxFault(rows, row, rules.wraps)) return BadRow{row, *std::move(fault)};
    }
    const size_t length = rows.data_lengths.empty() ? equal_length : rows.data_lengths[row];
    if (length > kMaxDataLength) {
      return BadRow{row, absl::StrCat("data has ", length, " bytes, over the limit of 4096")};
    }
    const double ttl = rows.ttl_seconds.empty() ? 0 : rows.ttl_seconds[row];
    if (!(ttl >= 0 && ttl <= kMaxTtlSeconds)) {
      return BadRow{row, absl::StrCat("ttl_seconds is ", ttl, ", but must be from 0 to 1e9")};
    }
  }
  return std::nullopt;
}

}  // namespace nearfield::internal
