#include "client/cpp/src/decode.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/src/columns.h"

namespace nearfield {
namespace {

// The key of the status payload that MustPutAgain looks for.
constexpr char kMustPutAgain[] = "nearfield.MustPutAgain";

bool ColumnsFit(const v1::Entities& rows, size_t count) {
  const auto misfits = [&](size_t size) { return size != 0 && size != count; };
  bool bad = misfits(rows.ids_size()) || misfits(rows.data_lengths_size());
  size_t previous = 0;
  internal::ForEachColumn([&](const auto& column) {
    const size_t size = column.In(rows).size();
    bad |= misfits(size) || (column.paired && size != previous);
    previous = size;
  });
  if (bad) return false;
  const size_t bytes = rows.data().size();
  if (rows.data_lengths().empty()) return count == 0 ? bytes == 0 : bytes % count == 0;
  return bytes ==
         std::accumulate(rows.data_lengths().begin(), rows.data_lengths().end(), size_t{0});
}

// High corners come only in chunks that hold a box. For the other rows they equal the low ones.
template <typename T>
void AppendHighCorners(const google::protobuf::RepeatedField<T>& more, const std::vector<T>& low,
                       std::vector<T>& high) {
  if (more.empty() && high.empty()) return;
  if (high.size() + more.size() < low.size()) {
    high.insert(high.end(), low.begin() + high.size(), low.end() - more.size());
  }
  internal::AppendColumn(more, high);
}

void AppendData(const v1::Entities& rows, size_t count, Entities& table) {
  if (!rows.has_data() || count == 0) return;
  const size_t equal_length = rows.data().size() / count;
  size_t end = table.data.size();
  for (size_t row = 0; row < count; ++row) {
    end += rows.data_lengths().empty() ? equal_length : rows.data_lengths(row);
    table.data_ends.push_back(end);
  }
  table.data += rows.data();
}

}  // namespace

bool MustPutAgain(const absl::Status& status) {
  return status.GetPayload(kMustPutAgain).has_value();
}

namespace internal {

absl::Status Malformed(const char* why) {
  return absl::InternalError(absl::StrCat("the server's answer is malformed: ", why));
}

absl::Status ExplainUpdateError(absl::Status error) {
  if (absl::IsFailedPrecondition(error)) error.SetPayload(kMustPutAgain, absl::Cord());
  return error;
}

WorldInfo DecodeInfo(const v1::WorldInfo& info) {
  const v1::WorldSettings& from = info.settings();
  WorldSettings settings{
      .wrap = from.wrap(),
      .cell_size = from.cell_size(),
      .id_type = from.id_type() == v1::ID_TYPE_STRING ? IdType::kString : IdType::kInt,
      .idle_timeout_seconds = from.idle_timeout_seconds(),
      .workers = from.workers(),
      .tick_deadline_seconds = from.tick_deadline_seconds(),
      .ephemeral = from.ephemeral()};
  if (from.has_bounds()) {
    const v1::Bounds& bounds = from.bounds();
    settings.bounds = Box({bounds.min_x(), bounds.min_y()}, {bounds.max_x(), bounds.max_y()});
  }
  WorldInfo decoded{.name = info.name(),
                    .settings = settings,
                    .incarnation = info.incarnation(),
                    .entity_count = info.entity_count(),
                    .cell_size = info.cell_size(),
                    .writer_count = info.writer_count(),
                    .store_error = info.store_error(),
                    .node = info.node()};
  if (info.has_stepping()) {
    const v1::Stepping& stepping = info.stepping();
    decoded.stepping = {
        .published = DecodeTick(stepping.published()),
        .workers = stepping.workers(),
        .waiting_for = {stepping.waiting_for().begin(), stepping.waiting_for().end()},
        .vacancies = stepping.vacancies()};
  }
  for (const v1::WriterInfo& writer : info.writers()) {
    decoded.writers.push_back({.name = writer.name(),
                               .connected = writer.connected(),
                               .worker = writer.worker(),
                               .owned = writer.owned(),
                               .applied = writer.applied(),
                               .lease_seconds = writer.lease_seconds()});
  }
  return decoded;
}

Tick DecodeTick(const v1::Tick& tick) {
  return {.number = tick.number(),
          .checksum = tick.checksum(),
          .stragglers = {tick.stragglers().begin(), tick.stragglers().end()}};
}

size_t AppendIds(const v1::Ids& more, size_t max_ids, Ids& ids) {
  size_t left_out = 0;
  const auto append = [&](const auto& field, auto& column) {
    const size_t count = std::min<size_t>(field.size(), max_ids - ids.size());
    column.insert(column.end(), field.begin(), field.begin() + count);
    left_out += field.size() - count;
  };
  append(more.ids(), ids.integers);
  append(more.string_ids(), ids.strings);
  return left_out;
}

void AppendOutcome(const v1::Outcome& more, size_t max_ids, Outcome& outcome) {
  outcome.absent_not_listed += AppendIds(more.absent(), max_ids, outcome.absent);
  outcome.removed_not_listed += AppendIds(more.removed(), max_ids, outcome.removed);
  outcome.refused_not_listed += AppendIds(more.refused(), max_ids, outcome.refused);
  outcome.superseded_not_listed += AppendIds(more.superseded(), max_ids, outcome.superseded);
  if (more.priorities().empty()) return;
  AppendColumn(more.priorities(), outcome.priorities);
  outcome.priorities.resize(outcome.removed.size());
}

absl::Status AppendRows(const v1::Entities& rows, Entities& table) {
  const size_t count = rows.ids_size() + rows.string_ids_size();
  if (!ColumnsFit(rows, count)) return Malformed("its columns differ in length");

  AppendColumn(rows.ids(), table.ids.integers);
  table.ids.strings.insert(table.ids.strings.end(), rows.string_ids().begin(),
                           rows.string_ids().end());
  AppendData(rows, count, table);
  bool fits = table.data_ends.empty() || table.data_ends.size() == table.size();
  ForEachColumn([&](const auto& column) {
    auto& values = table.*column.table;
    column.low_table == nullptr
        ? AppendColumn(column.In(rows), values)
        : AppendHighCorners(column.In(rows), table.*column.low_table, values);
    fits &= values.empty() || values.size() == table.size();
  });
  return fits ? absl::OkStatus() : Malformed("its chunks differ in their columns");
}

void ReserveRows(size_t rows, Entities& table) {
  ReserveColumn(rows, table.ids.integers);
  ReserveColumn(rows, table.ids.strings);
  ForEachColumn([&](const auto& column) { ReserveColumn(rows, table.*column.table); });
  ReserveColumn(rows, table.data_ends);
}

}  // namespace internal
}  // namespace nearfield
