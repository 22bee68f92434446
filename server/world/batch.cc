#include "server/world/batch.h"

#include "server/world/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckPositions(const Put& put, bool wraps) {
  const size_t rows = put.ids.size();
  const bool boxes = !put.max_x.empty() || !put.max_y.empty();
  if (put.x.empty() && put.y.empty() && !boxes) return absl::OkStatus();
  NEARFIELD_TRY(CheckLength("x", put.x.size(), rows));
  NEARFIELD_TRY(CheckLength("y", put.y.size(), rows));
  NEARFIELD_TRY(CheckColumn("x", put.x, kCoordinateRange));
  NEARFIELD_TRY(CheckColumn("y", put.y, kCoordinateRange));
  if (!boxes) return absl::OkStatus();

  NEARFIELD_TRY(CheckLength("max_x", put.max_x.size(), rows));
  NEARFIELD_TRY(CheckLength("max_y", put.max_y.size(), rows));
  NEARFIELD_TRY(CheckColumn("max_x", put.max_x, kCoordinateRange));
  NEARFIELD_TRY(CheckColumn("max_y", put.max_y, kCoordinateRange));
  NEARFIELD_TRY(CheckOrdered("x", put.x, "max_x", put.max_x));
  NEARFIELD_TRY(CheckOrdered("y", put.y, "max_y", put.max_y));
  for (size_t row = 0; wraps && row < rows; ++row) {
    if (!put.position(row).IsPoint()) {
      return Invalid("row ", row,
                     ": max_x and max_y make a box, but a wrapping world holds points");
    }
  }
  return absl::OkStatus();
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
  if (put == nullptr) return absl::OkStatus();
  const size_t rows = put->ids.size();
  NEARFIELD_TRY(CheckPositions(*put, settings.wrap));
  if (!put->tags.empty()) NEARFIELD_TRY(CheckLength("tags", put->tags.size(), rows));
  if (put->data) NEARFIELD_TRY(put->data->Check());
  if (put->ttl_seconds.empty()) return absl::OkStatus();
  NEARFIELD_TRY(CheckLength("ttl_seconds", put->ttl_seconds.size(), rows));
  return CheckColumn("ttl_seconds", put->ttl_seconds, kSecondsRange);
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
