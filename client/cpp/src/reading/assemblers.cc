#include "client/cpp/src/reading/assemblers.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/connection/message_rows.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/decode.h"

namespace nearfield::internal {
namespace {

// Makes `read` one of the same kind as the second argument.
v1::QueryRequest& RequestIn(v1::Read& read, const v1::QueryRequest&) {
  return *read.mutable_query();
}
v1::GetRequest& RequestIn(v1::Read& read, const v1::GetRequest&) { return *read.mutable_get(); }

// Keeps an answer from being stitched together out of two lives of a world.
absl::Status MatchIncarnation(uint64_t of_chunk, uint64_t& of_answer) {
  if (of_answer != 0 && of_answer != of_chunk) {
    return absl::AbortedError("the world was cleared while the batch was being answered; retry");
  }
  of_answer = of_chunk;
  return absl::OkStatus();
}

template <typename Chunk, typename Table>
void AppendMeasures(const Chunk& chunk, Table& table) {
  AppendColumn(chunk.distance(), table.distance);
  AppendColumn(chunk.dx(), table.dx);
  AppendColumn(chunk.dy(), table.dy);
  AppendColumn(chunk.dz(), table.dz);
}

template <typename Table>
bool MeasuresFit(const Table& table, size_t rows) {
  return (table.distance.empty() || table.distance.size() == rows) &&
         (table.dx.empty() || table.dx.size() == rows) && table.dy.size() == table.dx.size() &&
         (table.dz.empty() || table.dz.size() == rows);
}

// Returns whether each column that is in use then has a value for every row.
bool AppendHits(const v1::QueryResponse& chunk, Entities& table) {
  const auto append = [&](const auto& more, std::vector<double>& column) {
    AppendColumn(more, column);
    return column.empty() || column.size() == table.size();
  };
  const v1::Touches& touches = chunk.touches();
  return append(chunk.fraction(), table.fraction) && append(touches.x(), table.touch_x) &&
         append(touches.y(), table.touch_y) && append(touches.z(), table.touch_z) &&
         append(touches.normal_x(), table.normal_x) && append(touches.normal_y(), table.normal_y) &&
         append(touches.normal_z(), table.normal_z);
}

bool AllBelow(const google::protobuf::RepeatedField<uint32_t>& indexes, size_t limit) {
  if (limit > UINT32_MAX) return true;
  // With no early exit, and all in 32 bits, the loop vectorizes on every CPU.
  const auto end = static_cast<uint32_t>(limit);
  uint32_t beyond = 0;
  for (const uint32_t index : indexes) beyond |= index >= end ? UINT32_MAX : 0;
  return beyond == 0;
}

}  // namespace

template <typename Request>
absl::Status SplitBatch<Request>::Explain(absl::Status error) const {
  if (absl::IsOutOfRange(error) && first_row() > 0 && tick_.has_value() &&
      !request().tick().has_exactly()) {
    return absl::AbortedError("a tick was published while the batch was being answered; retry");
  }
  if (!absl::IsInvalidArgument(error) || first_row() == 0) return error;
  return absl::InvalidArgumentError(
      absl::StrCat(error.message(), " (counting from row ", first_row(), " of the batch)"));
}

template <typename Request>
size_t SplitBatch<Request>::PartBytes(size_t count) const {
  const std::vector<ExcludedStart>& starts = parts_.excluded_starts;
  const size_t excluded =
      starts.empty() ? 0 : starts[first_row_ + count].bytes - starts[first_row_].bytes;
  const std::vector<size_t>& before = parts_.polygon_starts;
  const size_t polygons = before.empty() ? 0 : before[first_row_ + count] - before[first_row_];
  return kReadOverhead + parts_.shared_bytes + count * parts_.row_bytes + excluded + polygons;
}

template <typename Request>
void SplitBatch<Request>::CutExcluded([[maybe_unused]] Request& part) {
  if constexpr (std::is_same_v<Request, v1::QueryRequest>) {
    if (parts_.excluded_starts.empty()) return;
    shell_->clear_excluded();
    part.clear_excluded();
    const auto cut = [&](const auto& all, auto* some) {
      if (all.empty()) return;
      some->Add(all.begin() + parts_.excluded_starts[first_row_].ids,
                all.begin() + parts_.excluded_starts[first_row_ + row_count_].ids);
    };
    cut(request().excluded().ids(), part.mutable_excluded()->mutable_ids());
    cut(request().excluded().string_ids(), part.mutable_excluded()->mutable_string_ids());
  }
}

template <typename Request>
bool SplitBatch<Request>::AddPart(RoomForReads& room, v1::StreamReadsRequest& reads) {
  const auto fit = [&](size_t count) {
    return count <= room.rows && PartBytes(count) <= room.bytes;
  };
  const size_t left = rows() - first_row_;
  if (!reads.reads().empty() && !fit(left)) return false;
  row_count_ = std::min<size_t>(left, 1);
  for (size_t high = left; row_count_ < high;) {
    const size_t middle = high - (high - row_count_) / 2;
    fit(middle) ? row_count_ = middle : high = middle - 1;
  }
  room.bytes -= std::min(room.bytes, PartBytes(row_count_));
  room.rows -= std::min(room.rows, row_count_);

  Request& part = RequestIn(*reads.add_reads(), request());
  if (row_count_ == rows()) {
    part = request();
    return true;
  }
  if (!shell_.has_value()) ClearRows(rows(), shell_.emplace(request()));
  part = *shell_;
  CopyRows(request(), rows(), first_row_, row_count_, part);
  CutExcluded(part);
  if (tick_.has_value()) part.mutable_tick()->set_exactly(*tick_);
  return row_count_ == left;
}

template <typename Request>
bool SplitBatch<Request>::EndPart() {
  first_row_ += row_count_;
  return first_row_ == rows();
}

template class SplitBatch<v1::QueryRequest>;
template class SplitBatch<v1::GetRequest>;

absl::Status QueryBatchAssembler::Add(const Response& chunk) {
  if (absl::Status status = MatchIncarnation(chunk.incarnation(), answers_.incarnation);
      !status.ok()) {
    return status;
  }
  answers_.tick = TickOf(chunk);
  StayOn(answers_.tick);
  std::vector<uint32_t>& counts = answers_.counts;
  if (!chunk.counts().empty()) {
    const size_t carried = continues_ ? 1 : 0;
    if (first_row() + chunk.first_query() + carried != counts.size()) {
      return Malformed("its chunks are out of order");
    }
    if (continues_) counts.back() += chunk.counts(0);
    counts.insert(counts.end(), chunk.counts().begin() + carried, chunk.counts().end());
    continues_ = chunk.continues();
  }
  for (const uint32_t query : chunk.unknown_centers()) {
    answers_.unknown_centers.push_back(first_row() + query);
  }
  AppendMeasures(chunk, answers_.entities);
  if (absl::Status status = AppendRows(chunk.entities(), answers_.entities); !status.ok())
    return status;
  return AppendHits(chunk, answers_.entities) ? absl::OkStatus()
                                              : Malformed("its hits do not match its rows");
}

absl::StatusOr<Answers> QueryBatchAssembler::Finish() {
  if (answers_.counts.size() != rows() || continues_) return Malformed("it is cut short");
  answers_.starts.resize(rows() + 1);
  if (!request().count_only()) {
    std::inclusive_scan(answers_.counts.begin(), answers_.counts.end(), answers_.starts.begin() + 1,
                        std::plus<>(), size_t{0});
  }
  const size_t total = answers_.starts.back();
  if (answers_.entities.size() != total || !MeasuresFit(answers_.entities, total)) {
    return Malformed("its counts do not match its rows");
  }
  return std::move(answers_);
}

absl::StatusOr<Answer> QueryAssembler::Finish() {
  absl::StatusOr<Answers> answers = QueryBatchAssembler::Finish();
  if (!answers.ok()) return answers.status();
  return Answer{std::move(answers->entities), answers->incarnation, answers->counts.front(),
                !answers->unknown_centers.empty(), answers->tick};
}

absl::Status GetAssembler::Add(const Response& chunk) {
  if (absl::Status status = MatchIncarnation(chunk.incarnation(), found_.incarnation);
      !status.ok()) {
    return status;
  }
  found_.tick = TickOf(chunk);
  StayOn(found_.tick);
  if (!AllBelow(chunk.missing(), rows() - first_row())) {
    return Malformed("it lists an id that was not asked for");
  }
  for (const uint32_t row : chunk.missing()) found_.missing.push_back(first_row() + row);
  return AppendRows(chunk.entities(), found_);
}

absl::StatusOr<Found> GetAssembler::Finish() {
  if (found_.size() + found_.missing.size() != rows()) return Malformed("it is cut short");
  return std::move(found_);
}

absl::Status ScanAssembler::Add(const Response& chunk) {
  snapshot_.incarnation = chunk.incarnation();
  snapshot_.tick = TickOf(chunk);
  snapshot_.total = chunk.total_entities();
  absl::Status status = AppendRows(chunk.entities(), snapshot_);
  ReserveRows(snapshot_.total, snapshot_);
  return status;
}

absl::StatusOr<Snapshot> ScanAssembler::Finish() {
  if (snapshot_.incarnation == 0 || snapshot_.size() != snapshot_.total) {
    return Malformed("it is cut short");
  }
  return std::move(snapshot_);
}

absl::Status NeighborsAssembler::Add(const Response& chunk) {
  all_.incarnation = chunk.incarnation();
  all_.tick = TickOf(chunk);
  total_entities_ = chunk.total_entities();
  total_subjects_ = chunk.total_subjects();

  if (absl::Status status = AppendRows(chunk.entities(), all_.entities); !status.ok()) {
    return status;
  }
  if (!AllBelow(chunk.subjects(), all_.entities.size()) ||
      !AllBelow(chunk.neighbors(), all_.entities.size())) {
    return Malformed("it points past the end of its table");
  }
  AppendColumn(chunk.subjects(), all_.subjects);
  if (request().has_sums()) return AddSums(chunk);
  for (const uint32_t count : chunk.counts()) all_.starts.push_back(all_.starts.back() + count);
  AppendColumn(chunk.neighbors(), all_.neighbors);
  AppendMeasures(chunk, all_);

  ReserveRows(total_entities_, all_.entities);
  ReserveColumn(total_subjects_, all_.subjects);
  ReserveColumn(total_subjects_ + 1, all_.starts);
  ReserveColumn(chunk.total_neighbors(), all_.neighbors);
  for (auto* column : {&all_.distance, &all_.dx, &all_.dy, &all_.dz}) {
    ReserveColumn(chunk.total_neighbors(), *column);
  }
  return absl::OkStatus();
}

absl::Status NeighborsAssembler::AddSums(const Response& chunk) {
  const size_t subjects = all_.subjects.size();
  all_.starts.resize(subjects + 1);
  all_.sums.resize(request().sums().sums_size());
  AppendColumn(chunk.counts(), all_.counts);
  bool fits = all_.counts.size() == subjects;
  for (int i = 0; i < request().sums().sums_size(); ++i) {
    if (i < chunk.sums_size()) AppendColumn(chunk.sums(i).values(), all_.sums[i]);
    fits &= all_.sums[i].size() == subjects;
  }
  return fits ? absl::OkStatus() : Malformed("its sums do not match its subjects");
}

absl::StatusOr<Neighborhoods> NeighborsAssembler::Finish() {
  const size_t pairs = all_.neighbors.size();
  if (all_.incarnation == 0 || all_.entities.size() != total_entities_ ||
      all_.subjects.size() != total_subjects_ || all_.starts.size() != total_subjects_ + 1 ||
      all_.starts.back() != pairs || !MeasuresFit(all_, pairs)) {
    return Malformed("it is cut short");
  }
  return std::move(all_);
}

absl::Status OverlapsAssembler::Add(const Response& chunk) {
  pairs_.incarnation = chunk.incarnation();
  pairs_.tick = TickOf(chunk);
  total_entities_ = chunk.total_entities();
  total_pairs_ = chunk.total_pairs();

  if (absl::Status status = AppendRows(chunk.entities(), pairs_.entities); !status.ok())
    return status;
  if (!AllBelow(chunk.lower(), pairs_.entities.size()) ||
      !AllBelow(chunk.higher(), pairs_.entities.size())) {
    return Malformed("it points past the end of its table");
  }
  AppendColumn(chunk.lower(), pairs_.lower);
  AppendColumn(chunk.higher(), pairs_.higher);

  ReserveRows(total_entities_, pairs_.entities);
  ReserveColumn(total_pairs_, pairs_.lower);
  ReserveColumn(total_pairs_, pairs_.higher);
  return absl::OkStatus();
}

absl::StatusOr<OverlappingPairs> OverlapsAssembler::Finish() {
  if (pairs_.incarnation == 0 || pairs_.entities.size() != total_entities_ ||
      pairs_.lower.size() != total_pairs_ || pairs_.higher.size() != total_pairs_) {
    return Malformed("it is cut short");
  }
  return std::move(pairs_);
}

absl::Status WorldListAssembler::Add(const Response& page) {
  for (const v1::WorldInfo& info : page.worlds()) worlds_.push_back(DecodeInfo(info));
  request_.set_page_token(page.next_page_token());
  more_ = !page.next_page_token().empty();
  return absl::OkStatus();
}

}  // namespace nearfield::internal
