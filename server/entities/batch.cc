#include "server/entities/batch.h"

#include <iterator>

#include "server/history/moment.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckNumbers(const Column& column, NumberColumn values, size_t rows,
                          const WorldSettings& settings) {
  if (values.size() != rows) return CheckLength(settings.NameOf(column), values.size(), rows);
  if (!column.legal) return absl::OkStatus();
  const Interval legal = (kLowCorner | kHighCorner).Has(column)
                             ? CoordinatesOf(settings.space_kind, column.index % 3)
                             : *column.legal;
  for (size_t row = 0; row < rows; ++row) {
    if (legal.Holds(values.Real(row))) continue;
    return Invalid("row ", row, ": ",
                   CheckValue(settings.NameOf(column), values.Real(row), legal).message());
  }
  return absl::OkStatus();
}

absl::Status CheckBox(const Shape& box, const WorldSettings& settings) {
  // On the Earth, a box whose west is the greater crosses the antimeridian.
  for (int axis = settings.space_kind == SpaceKind::kEarth ? 1 : 0; axis < 3; ++axis) {
    if (box.min[axis] <= box.max[axis]) continue;
    return Invalid("the box is inverted: ", Low(axis).name, " is ", Number(box.min[axis]), " and ",
                   High(axis).name, " is ", Number(box.max[axis]));
  }
  if (box.IsPoint()) return absl::OkStatus();
  if (box.radius != 0)
    return Invalid("radius is ", Number(box.radius), ", but a box cannot have one");
  if (!settings.has_seams()) return absl::OkStatus();
  return Invalid("max_x and max_y make a box, but a wrapping world holds points and balls");
}

// If so, no row needs a closer look.
bool AreAllPlainBoxes(const Put& put, const WorldSettings& settings) {
  bool plain = !put.has_radius() && !settings.has_seams();
  for (int axis = 0; axis < 3; ++axis) {
    const NumberColumn low = put.numbers[Low(axis)];
    const NumberColumn high = put.numbers[High(axis)];
    for (size_t row = 0; row < high.size(); ++row) plain &= low.Real(row) <= high.Real(row);
  }
  return plain;
}

absl::Status CheckPut(const Put& put, std::string_view world, const WorldSettings& settings) {
  const size_t rows = put.ids.size();
  ColumnSet columns = put.numbers.filled();
  const bool boxes = !(columns & kHighCorner).empty();
  if (boxes || !(columns & kLowCorner).empty()) {
    const absl::Status fits = CheckZ("z", !(columns & kVolumeColumns).empty(), world, settings);
    if (!fits.ok()) return Invalid("row 0: ", fits.message());
    // A corner is given whole, and the high one only with the low.
    columns |= (boxes ? kLowCorner | kHighCorner : kLowCorner) & ColumnsIn(settings.space_kind);
  }
  if (!((columns & kFields) - ColumnSet::OfFields(settings.all_fields())).empty()) {
    return Invalid("the put has more fields than the world");
  }
  for (const Column& column : columns)
    NEARFIELD_TRY(CheckNumbers(column, put.numbers[column], rows, settings));
  const bool doubtful = boxes && !AreAllPlainBoxes(put, settings);
  for (size_t row = 0; doubtful && row < rows; ++row) {
    const absl::Status status = CheckBox(put.position(row), settings);
    if (!status.ok()) return Invalid("row ", row, ": ", status.message());
  }
  return put.data ? put.data->Check() : absl::OkStatus();
}

absl::Status CheckPriorities(const auto& group, std::string_view purpose, bool stepped) {
  const size_t size = group.priorities.values.size();
  if (size > 0 && !stepped) return Invalid("priorities ", purpose, " only in a stepped world");
  return size <= 1 ? absl::OkStatus() : CheckLength("priorities", size, group.ids.size());
}

absl::Status CheckDataSize(size_t row, size_t size) {
  if (size <= kMaxDataBytes) return absl::OkStatus();
  return Invalid("row ", row, ": data has ", size, " bytes, but may have at most ", kMaxDataBytes);
}

absl::Status CheckSending(const Sending& sending, bool stepped) {
  const size_t count = sending.data.size();
  if (count != 1) NEARFIELD_TRY(CheckLength("data", count, sending.ids.size()));
  for (size_t row = 0; row < count; ++row)
    NEARFIELD_TRY(CheckDataSize(row, sending.data[row].size()));
  return CheckPriorities(sending, "order messages", stepped);
}

absl::Status CheckGroup(const Group& group, std::string_view world, const WorldSettings& settings) {
  NEARFIELD_TRY(CheckIds(IdsOf(group), world, settings.id_type));
  if (const auto* remove = std::get_if<Remove>(&group)) {
    return CheckPriorities(*remove, "settle removes", settings.stepped());
  }
  if (const auto* sending = std::get_if<Sending>(&group))
    return CheckSending(*sending, settings.stepped());
  const Put* put = std::get_if<Put>(&group);
  return put == nullptr ? absl::OkStatus() : CheckPut(*put, world, settings);
}

absl::Status CheckStamp(uint64_t frame, std::string_view world, const WorldSettings& settings) {
  if (settings.stepped()) {
    return Invalid("world ", Quoted(world),
                   " is stepped, so its ticks are its frames; give no frame");
  }
  NEARFIELD_TRY(CheckHasHistory(world, settings));
  return frame <= kMaxFrame ? absl::OkStatus()
                            : Invalid("frame is ", frame, ", but may be at most 2^53");
}

}  // namespace

void SetOutlines(std::vector<SharedOutline> outlines, Put& put) {
  struct Made {
    std::vector<SharedOutline> outlines;
    ByColumn<std::vector<double>> reals;
    std::vector<const Outline*> pointers;
  };
  const auto made = std::make_shared<Made>(Made{std::move(outlines)});
  for (size_t row = 0; row < made->outlines.size(); ++row) {
    const Outline* const outline = made->outlines[row].get();
    const Shape shape = outline != nullptr ? Shape(outline->bounds()) : put.position(row);
    for (int axis = 0; axis < 2; ++axis) {
      made->reals[Low(axis)].push_back(shape.min[axis]);
      made->reals[High(axis)].push_back(shape.max[axis]);
    }
    if (put.has_radius()) made->reals[kRadius].push_back(shape.radius);
    // One that is all on one spot is a point.
    made->pointers.push_back(shape.IsPoint() ? nullptr : outline);
  }
  for (const Column& column : made->reals.filled())
    put.numbers[column] = std::span<const double>(made->reals[column]);
  put.numbers[kOutline] = std::span<const Outline* const>(made->pointers);
  put.storage = made;
}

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
    if ((*this)[row].size() > kMaxDataBytes) return CheckDataSize(row, (*this)[row].size());
  }
  return absl::OkStatus();
}

Batch Join(std::vector<Batch> parts) {
  const auto storage = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  Batch whole = {.storage = storage};
  for (Batch& part : parts) {
    if (!part.stamps.empty()) whole.stamps.resize(whole.groups.size());
    whole.stamps.insert(whole.stamps.end(), part.stamps.begin(), part.stamps.end());
    std::ranges::move(part.groups, std::back_inserter(whole.groups));
    storage->push_back(std::move(part.storage));
    whole.bytes += part.bytes;
  }
  if (!whole.stamps.empty()) whole.stamps.resize(whole.groups.size());
  return whole;
}

absl::Status CheckBatch(const Batch& batch, std::string_view world, const WorldSettings& settings) {
  for (size_t index = 0; index < batch.groups.size(); ++index) {
    absl::Status status = CheckGroup(batch.groups[index], world, settings);
    if (!batch.stamps.empty() && batch.stamps[index])
      status.Update(CheckStamp(*batch.stamps[index], world, settings));
    if (status.ok()) continue;
    return batch.groups.size() == 1 ? status : Invalid("group ", index, ", ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace nearfield::server
