#include "client/cpp/src/writing/row_checks.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/src/columns.h"

namespace nearfield::internal {
namespace {

constexpr double kMaxCoordinate = 1e15;
constexpr double kMaxTtlSeconds = 1e9;
constexpr size_t kMaxDataLength = 4096;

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

// False for NaN too.
bool IsLegal(Legal legal, double value) {
  if (legal == Legal::kSeconds) return value >= 0 && value <= kMaxTtlSeconds;
  return legal == Legal::kAnything || std::abs(value) <= kMaxCoordinate;
}

std::string ValueFault(const char* column, Legal legal, double value, const char* low_column,
                       double low) {
  if (legal == Legal::kSeconds)
    return absl::StrCat(column, " is ", value, ", but must be from 0 to 1e9");
  if (std::isnan(value)) return absl::StrCat(column, " is NaN");
  if (!IsLegal(legal, value)) return absl::StrCat(column, " is ", value, ", beyond ±1e15");
  if (value < low)
    return absl::StrCat(column, " is ", value, ", less than ", low_column, ", ", low);
  return "it is a box, but a wrapping world holds only points";
}

}  // namespace

absl::Status CheckColumns(const Change& change, const WorldRules& rules) {
  const EntityColumns& rows = change.rows;
  if (absl::Status status = CheckIdType(rows, rules); !status.ok()) return status;

  const size_t count = change.size();
  const auto misfits = [count](auto column) { return !column.empty() && column.size() != count; };
  absl::Status status;
  std::pair<const char*, size_t> previous;
  ForEachColumn([&](const auto& column) {
    const size_t size = (rows.*column.given).size();
    std::pair<const char*, size_t> like("ids", count);
    if (column.low_given != nullptr) like = {column.low_name, (rows.*column.low_given).size()};
    if (column.paired) like = previous;
    if (size != like.second && (size != 0 || column.paired)) {
      status.Update(LengthError(column.name, size, like.first, like.second));
    }
    previous = {column.name, size};
  });
  if (!status.ok()) return status;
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
  // Row by row, so that the cost is that of the rows up to the bad one.
  std::optional<BadRow> bad;
  for (size_t row = 0; row < count && !bad.has_value(); ++row) {
    if (!rows.string_ids.empty()) {
      if (const char* fault = StringIdFault(rows.string_ids[row])) return BadRow{row, fault};
    }
    ForEachColumn([&](const auto& column) {
      if ((rows.*column.given).empty() || column.legal == Legal::kAnything || bad.has_value())
        return;
      const double value = (rows.*column.given)[row];
      const double low = column.low_given == nullptr ? value : (rows.*column.low_given)[row];
      if (!IsLegal(column.legal, value) || value < low || (rules.wraps && value > low)) {
        bad = {row, ValueFault(column.name, column.legal, value, column.low_name, low)};
      }
    });
    const size_t length = rows.data_lengths.empty() ? equal_length : rows.data_lengths[row];
    if (length > kMaxDataLength && !bad.has_value()) {
      return BadRow{row, absl::StrCat("data has ", length, " bytes, over the limit of 4096")};
    }
  }
  return bad;
}

}  // namespace nearfield::internal
