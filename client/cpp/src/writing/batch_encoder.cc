#include "client/cpp/src/writing/batch_encoder.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "client/cpp/src/columns.h"
#include "client/cpp/src/connection/message_rows.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/polygons/wire.h"

namespace nearfield::internal {
namespace {

template <typename T, typename Field>
void Copy(std::span<const T> values, Field* column) {
  if (values.size() == 1) {
    column->Add(T(values.front()));
  } else if (!values.empty()) {
    column->Add(values.data(), values.data() + values.size());
  }
}

template <typename Out>
void CopyIds(const EntityColumns& rows, Out& out) {
  rows.ids.empty() ? Copy(rows.string_ids, out.mutable_string_ids())
                   : Copy(rows.ids, out.mutable_ids());
}

// `rows` counts those of the change too.
template <typename Out>
void CopyPriorities(const RemoveOptions& given, size_t rows, Out& out) {
  Copy(given.priorities, out.mutable_priorities());
  out.mutable_priorities()->Resize(rows, given.priority.value_or(0));
}

// Lone messages are not shared, so that a run of them takes one group.
bool SharesMessage(const Change& change) { return change.message.has_value() && change.size() > 1; }

// What a group takes besides its rows.
size_t OverheadOf(const Change& change) {
  size_t bytes = kGroupOverhead + change.to.size();
  if (SharesMessage(change)) bytes += change.MessageAt(0).size();
  if (!change.rows.outlines.empty()) bytes += kPolygonsOverhead;
  for (const FieldColumn& field : change.rows.fields) bytes += kFieldOverhead + field.name.size();
  return bytes;
}

size_t RowsIn(const v1::UpdateGroup& group) {
  const auto count = [](const auto& rows) { return rows.ids_size() + rows.string_ids_size(); };
  return count(group.put().entities()) + count(group.remove()) + count(group.handover()) +
         count(group.send().ids());
}

std::pair<Groups, Groups> Halves(const Groups& groups) {
  const auto middle = groups.begin() + groups.size() / 2;
  if (groups.size() > 1) return {Groups(groups.begin(), middle), Groups(middle, groups.end())};
  const size_t rows = RowsIn(groups[0]);
  std::pair halves(groups, Groups());
  ClearRows(rows, halves.first[0]);
  halves.second = halves.first;
  CopyRows(groups[0], rows, 0, rows / 2, halves.first[0]);
  CopyRows(groups[0], rows, rows / 2, rows - rows / 2, halves.second[0]);
  if (const v1::Entities& whole = groups[0].put().entities(); whole.has_data()) {
    v1::Entities& first = *halves.first[0].mutable_put()->mutable_entities();
    const auto& lengths = first.data_lengths();
    const size_t bytes = lengths.empty()
                             ? whole.data().size() / rows * (rows / 2)
                             : std::accumulate(lengths.begin(), lengths.end(), size_t{0});
    first.mutable_data()->resize(bytes);
    halves.second[0].mutable_put()->mutable_entities()->mutable_data()->erase(0, bytes);
  }
  return halves;
}

}  // namespace

void CutToFit(const Groups& groups, size_t max_bytes, size_t max_groups,
              std::vector<Groups>& pieces) {
  const size_t count = groups.size();
  size_t bytes = 0;
  for (const v1::UpdateGroup& group : groups) bytes += group.ByteSizeLong() + kGroupOverhead;
  if ((bytes <= max_bytes && count <= max_groups) || (count == 1 && RowsIn(groups[0]) <= 1)) {
    return pieces.push_back(groups);
  }
  const auto [first, second] = Halves(groups);
  CutToFit(first, max_bytes, max_groups, pieces);
  CutToFit(second, max_bytes, max_groups, pieces);
}

size_t BatchEncoder::Append(const Change& change, size_t max_bytes, size_t max_groups) {
  if (change.size() == 0) return 0;
  const Shape shape = ShapeFor(change);
  const bool new_group = empty() || bare() || shape != shape_ || !NamesMatch(change);
  if (new_group && !bare() && HasGroups(max_groups)) return 0;

  const size_t used = bytes_ + (new_group ? OverheadOf(change) : 0);
  const Fit fit = Measure(change, shape, max_bytes - std::min(max_bytes, used), empty() ? 1 : 0);
  if (fit.rows == 0) return 0;

  if (new_group) StartGroup(shape, change);
  if (fit.rows == change.size()) {
    CopyChange(change);
  } else {
    CopyChange(Change(change).TakeFront(fit.rows));
  }
  group_rows_ += fit.rows;
  bytes_ = used + fit.bytes;
  return fit.rows;
}

bool BatchEncoder::SetFrame(uint64_t frame, size_t max_bytes, size_t max_groups) {
  if (frame == frame_) return true;
  if (HasGroups(max_groups) || (!empty() && bytes_ + kGroupOverhead > max_bytes)) return false;
  frame_ = frame;
  shape_ = {};
  AddGroup();
  bytes_ += kGroupOverhead;
  return true;
}

Groups BatchEncoder::Take() {
  bytes_ = 0;
  group_ = nullptr;
  return std::exchange(groups_, {});
}

BatchEncoder::Shape BatchEncoder::ShapeOf(const Change& change, bool box) {
  const EntityColumns& rows = change.rows;
  Shape shape{.verb = change.verb,
              .string_ids = !rows.string_ids.empty(),
              .column_bytes = rows.fields.size() * sizeof(double),
              .box = box,
              .outlines = !rows.outlines.empty(),
              .data = rows.data.has_value(),
              .own = rows.own,
              .teleport = rows.teleport,
              .report_removed = change.removal.report_removed,
              .force = change.removal.force,
              .priorities = change.has_priorities(),
              .shared_message = SharesMessage(change)};
  ForEachColumn([&](const auto& column) {
    const auto values = rows.*column.given;
    const bool present =
        column.low_given != nullptr ? box && !(rows.*column.low_given).empty() : !values.empty();
    shape.columns = shape.columns << 1 | (present ? 1 : 0);
    if (present) shape.column_bytes += sizeof(values[0]);
  });
  return shape;
}

BatchEncoder::Shape BatchEncoder::ShapeFor(const Change& change) const {
  // A lone point joins a group of boxes, or a mixture would take a group for every few rows.
  if (!empty() && shape_.box && change.size() == 1 && ShapeOf(change, true) == shape_)
    return shape_;
  return ShapeOf(change, !change.rows.max_x.empty());
}

bool BatchEncoder::NamesMatch(const Change& change) const {
  if (change.verb == Verb::kHandover) return change.to == group_->handover().to();
  if (shape_.shared_message) return change.MessageAt(0) == group_->send().data(0);
  // Groups of one shape have equally many fields.
  for (size_t i = 0; i < change.rows.fields.size(); ++i) {
    if (change.rows.fields[i].name != group_->put().entities().fields(i).name()) return false;
  }
  return true;
}

BatchEncoder::Fit BatchEncoder::Measure(const Change& change, const Shape& shape, size_t room,
                                        size_t least) {
  const EntityColumns& rows = change.rows;
  const size_t count = change.size();
  size_t fixed =
      (shape.string_ids ? kStringIdOverhead : 8) + shape.column_bytes + (shape.priorities ? 8 : 0);
  if (rows.data.has_value()) {
    fixed += kDataLengthBytes + (rows.data_lengths.empty() ? rows.data->size() / count : 0);
  }
  const bool messages = shape.verb == Verb::kSend && !shape.shared_message;
  if (rows.string_ids.empty() && rows.data_lengths.empty() && !shape.outlines && !messages) {
    const size_t fitting = count * fixed <= room ? count : std::max(room / fixed, least);
    return {fitting, fitting * fixed};
  }
  Fit fit;
  for (; fit.rows < count; ++fit.rows) {
    const size_t bytes = fixed + (rows.string_ids.empty() ? 0 : rows.string_ids[fit.rows].size()) +
                         (rows.data_lengths.empty() ? 0 : rows.data_lengths[fit.rows]) +
                         (shape.outlines ? WireBytes(rows.outlines[fit.rows]) : 0) +
                         (messages ? kMessageOverhead + change.MessageAt(fit.rows).size() : 0);
    if (fit.bytes + bytes > room && fit.rows >= least) break;
    fit.bytes += bytes;
  }
  return fit;
}

void BatchEncoder::AddGroup() {
  group_ = groups_.Add();
  group_rows_ = 0;
  if (frame_.has_value()) group_->set_frame(*frame_);
}

void BatchEncoder::StartGroup(const Shape& shape, const Change& change) {
  shape_ = shape;
  if (!bare()) AddGroup();
  switch (shape.verb) {
    case Verb::kPut:
    case Verb::kMove:
      group_->mutable_put()->set_update_only(shape.verb == Verb::kMove);
      group_->mutable_put()->set_own(shape.own);
      group_->mutable_put()->set_teleport(shape.teleport);
      for (const FieldColumn& field : change.rows.fields) {
        group_->mutable_put()->mutable_entities()->add_fields()->set_name(std::string(field.name));
      }
      break;
    case Verb::kRemove:
      group_->mutable_remove()->set_report_removed(shape.report_removed);
      group_->mutable_remove()->set_force(shape.force);
      break;
    case Verb::kHandover:
      group_->mutable_handover()->set_to(change.to.data(), change.to.size());
      break;
    case Verb::kSend:
      group_->mutable_send();
      if (shape.shared_message) group_->mutable_send()->add_data(std::string(change.MessageAt(0)));
      break;
  }
}

void BatchEncoder::CopyChange(const Change& change) {
  const EntityColumns& rows = change.rows;
  if (group_->has_handover()) return CopyIds(rows, *group_->mutable_handover());
  if (group_->has_send()) return CopyMessages(change, *group_->mutable_send());
  if (group_->has_remove()) {
    CopyIds(rows, *group_->mutable_remove());
    if (shape_.priorities) {
      CopyPriorities(change.removal, group_rows_ + change.size(), *group_->mutable_remove());
    }
    return;
  }

  v1::Entities& out = *group_->mutable_put()->mutable_entities();
  CopyIds(rows, out);
  ForEachColumn([&](const auto& column) {
    const bool as_box = shape_.box && column.low_given != nullptr && (rows.*column.given).empty();
    const auto values = rows.*(as_box ? column.low_given : column.given);
    if (!values.empty()) Copy(values, column.Into(out));
  });
  for (size_t i = 0; i < rows.fields.size(); ++i) {
    Copy(rows.fields[i].values, out.mutable_fields(i)->mutable_values());
  }
  for (const Polygon& outline : rows.outlines) Encode(outline, *out.mutable_outlines());
  if (shape_.data) CopyData(change, out);
}

void BatchEncoder::CopyMessages(const Change& change, v1::Send& out) {
  CopyIds(change.rows, *out.mutable_ids());
  if (shape_.priorities) CopyPriorities(change.removal, group_rows_ + change.size(), out);
  for (size_t row = 0; !shape_.shared_message && row < change.size(); ++row) {
    out.add_data()->assign(change.MessageAt(row));
  }
}

// The column of lengths is left out for as long as all rows have the same.
void BatchEncoder::CopyData(const Change& change, v1::Entities& out) {
  const std::string_view data = change.rows.data.value_or("");
  const std::span<const uint32_t> given = change.rows.data_lengths;
  const size_t length = data.size() / change.size();
  auto& lengths = *out.mutable_data_lengths();

  if (!lengths.empty() || !given.empty() || out.data().size() != length * group_rows_) {
    if (lengths.empty() && group_rows_ > 0) {
      lengths.Resize(group_rows_, out.data().size() / group_rows_);
    }
    Copy(given, &lengths);
    lengths.Resize(group_rows_ + change.size(), length);
  }
  out.mutable_data()->append(data);
}

}  // namespace nearfield::internal
