#include "server/entities/batch.h"

#include <algorithm>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckNumbers(const Column& column, NumberColumn values, size_t rows) {
  NEARFIELD_TRY(CheckLength(column.name, values.size(), rows));
  if (!column.legal) return absl::OkStatus();
  const Interval legal = *column.legal;
  for (size_t row = 0; row < rows; ++row) {
    if (legal.Holds(values.Real(row))) continue;
    return Invalid("row ", row, ": ", CheckValue(column.name, values.Real(row), legal).message());
  }
  return absl::OkStatus();
}

absl::Status CheckBoxes(const Put& put, bool wraps) {
  for (size_t axis = 0; axis < kLowCorner.size(); ++axis) {
    const Column& low = kLowCorner[axis];
    const Column& high = kHighCorner[axis];
    for (size_t row = 0; row < put.ids.size(); ++row) {
      const double from = put.numbers[low].Real(row);
      const double to = put.numbers[high].Real(row);
      if (from > to) {
        return Invalid("row ", row, ": the box is inverted: ", low.name, " is ", Number(from),
                       " and ", high.name, " is ", Number(to));
      }
      if (wraps && from != to) {
        return Invalid("row ", row,
                       ": max_x and max_y make a box, but a wrapping world holds points");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPut(const Put& put, bool wraps) {
  const auto given = [&](const Column& column) { return !put.numbers[column].empty(); };
  // A corner is given whole, and the high one only with the low.
  const bool boxes = std::ranges::any_of(kHighCorner, given);
  const size_t required = boxes                                    ? 2 * kLowCorner.size()
                          : std::ranges::any_of(kLowCorner, given) ? kLowCorner.size()
                                                                   : 0;
  for (const Column& column : kStored) {
    if (column.index() >= required && !given(column)) continue;
    NEARFIELD_TRY(CheckNumbers(column, put.numbers[column], put.ids.size()));
  }
  if (boxes) NEARFIELD_TRY(CheckBoxes(put, wraps));
  return put.data ? put.data->Check() : absl::OkStatus();
}

absl::Status CheckPriorities(const Remove& remove, bool stepped) {
  const size_t size = remove.priorities.values.size();
  if (size > 0 && !stepped) return Invalid("priorities settle removes only in a stepped world");
  return size <= 1 ? absl::OkStatus() : CheckLength("priorities", size, remove.ids.size());
}

absl::Status CheckGroup(const Group& group, std::string_view world, const WorldSettings& settings) {
  NEARFIELD_TRY(CheckIds(IdsOf(group), world, settings.id_type));
  if (const auto* remove = std::get_if<Remove>(&group)) {
    return CheckPriorities(*remove, settings.stepped());
  }
  const Put* put = std::get_if<Put>(&group);
  return put == nullptr ? absl::OkStatus() : CheckPut(*put, settings.wrap);
}

}  // namespace

DataColumn::DataColumn(std::string_view bytes, std::span<const uint32_t> lengths, size_t rows)
    : bytes_(bytes), rows_(rows), stride_(rows == 0 ? 0 : bytes.size() / rows) {
  if (lengths.empty()) return;
  starts_.reserve(lengths.size() + 1);
  starts_.push_back(0);
  for (const uint32_t length : lengths) starts_.push_back(starts_.back() + length);
}

absl::Status DataColumn::Check() const {
  if (starts_.empty()) {
    if (stride_ * rows_ != bytes_.size()) {
      return Invalid("data has ", bytes_.size(), " bytes, which ", rows_,
                     " rows cannot share equally; give data_lengths");
    }
  } else {
    NEARFIELD_TRY(CheckLength("data_lengths", starts_.size() - 1, rows_));
    if (starts_.back() != bytes_.size()) {
      return Invalid("data_lengths add up to ", starts_.back(), ", but data has ", bytes_.size(),
                     " bytes");
    }
  }
  for (size_t row = 0; row < rows_; ++row) {
    if (const size_t size = (*this)[row].size(); size > kMaxDataBytes) {
      return Invalid("row ", row, ": data has ", size, " bytes, but may have at most ",
                     kMaxDataBytes);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckBatch(const Batch& batch, std::string_view world, const WorldSettings& settings) {
  for (size_t index = 0; index < batch.groups.size(); ++index) {
    const absl::Status status = CheckGroup(batch.groups[index], world, settings);
    if (status.ok()) continue;
    return batch.groups.size() == 1 ? status : Invalid("group ", index, ", ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace nearfield::server
