#include "server/store/saves.h"

#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "server/limits/checks.h"
#include "server/store/format.h"

namespace nearfield::server {
namespace {

// So few records are not worth a commit of their own.
constexpr size_t kShortTail = 3;

class Loader {
 public:
  Loader(std::string name, absl::Duration save_interval)
      : name_(std::move(name)), save_interval_(save_interval) {}

  absl::Status AddState(std::string_view bytes) {
    if (bytes.empty()) return absl::OkStatus();
    absl::StatusOr<WorldState> state = DecodeState(bytes);
    NEARFIELD_TRY(state.status());
    state_ = *std::move(state);
    world_ = World::BeginRestore(name_, state_, save_interval_);
    return absl::OkStatus();
  }

  absl::Status AddRecord(LogId log, std::string_view bytes) {
    if (!world_ || format_1_) return Invalid("its formats are mixed");
    absl::StatusOr<Record> record = DecodeRecord(log, bytes, state_.settings);
    NEARFIELD_TRY(record.status());
    world_->Restore(*record);
    for (const Owner owner : record->forgotten) writers_.erase(owner);
    for (SavedWriter& saved : record->writers) AddWriter(std::move(saved));
    return absl::OkStatus();
  }

  // The data is most of such a record, and goes into the world as it comes.
  absl::Status AddPieceOfFormat1(std::string_view bytes, bool last) {
    if (world_ && !format_1_) return Invalid("its formats are mixed");
    unread_ += bytes;
    // Only by trying can it tell whether all that comes before the data is there.
    if (!change_set_ && (last || unread_.size() >= 2 * tried_)) {
      tried_ = unread_.size();
      absl::StatusOr<Format1ChangeSet> decoded = DecodeFormat1(unread_);
      if (decoded.ok() || last) NEARFIELD_TRY(BeginChangeSet(std::move(decoded)));
    }
    if (change_set_) NEARFIELD_TRY(AddData());
    if (!last) return absl::OkStatus();
    const bool whole = unread_.empty() && data_rows_ == change_set_->data_lengths.size();
    change_set_.reset();
    tried_ = data_rows_ = 0;
    return whole ? absl::OkStatus() : Invalid("it is malformed");
  }

  bool unfinished() const { return state_.unfinished; }

  absl::StatusOr<std::shared_ptr<World>> Finish(absl::Time now) && {
    if (!world_) return Invalid("it has no state");
    if (tried_ > 0) return Invalid("its last record has no end");
    for (auto& [owner, writer] : writers_) {
      if (!writer) return Invalid("a writer lacks its earlier notices");
      state_.roster.writers.push_back(*std::move(writer));
    }
    NEARFIELD_TRY(CheckRoster(state_.roster, state_.settings));
    world_->EndRestore(state_, now);
    return std::move(world_);
  }

 private:
  // What it builds on may have been folded away. A later record then has the whole writer.
  void AddWriter(SavedWriter saved) {
    Writer& writer = saved.writer;
    std::optional<Writer>& known = writers_[writer.owner];
    Writer earlier = std::exchange(known, std::nullopt).value_or(Writer());
    if (saved.keeps_latest_tick) writer.latest_tick = earlier.latest_tick;
    if ((writer.latest_tick || !saved.keeps_latest_tick) &&
        writer.mailbox.Prepend(std::move(earlier.mailbox), saved.kept, writer.marks.applied)) {
      known = std::move(writer);
    }
  }

  absl::Status BeginChangeSet(absl::StatusOr<Format1ChangeSet> save) {
    NEARFIELD_TRY(save.status());
    if (save->base == format_1_ ||
        (!save->base && (save->state.settings != state_.settings ||
                         save->state.incarnation != state_.incarnation))) {
      return Invalid("its change sets do not belong together");
    }
    format_1_ = true;
    unread_.erase(0, save->data_start).shrink_to_fit();
    state_ = std::move(save->state);
    state_.size = save->record.entities.size();
    if (save->base) world_ = World::BeginRestore(name_, state_, save_interval_);
    world_->RestoreCellSize(state_.cell_size);
    world_->Restore(save->record);
    change_set_ = *std::move(save);
    return absl::OkStatus();
  }

  // Of the rows that have all of theirs in `unread_`.
  absl::Status AddData() {
    const std::vector<uint16_t>& lengths = change_set_->data_lengths;
    Record record = {kDataLog};
    std::string_view rest = unread_;
    for (; data_rows_ < lengths.size() && lengths[data_rows_] <= rest.size(); ++data_rows_) {
      record.entities.ids.Add(change_set_->record.entities.ids[data_rows_]);
      record.entities.data.Add(rest.substr(0, lengths[data_rows_]));
      rest.remove_prefix(lengths[data_rows_]);
    }
    unread_.erase(0, unread_.size() - rest.size());
    NEARFIELD_TRY(CheckRecord(record, state_.settings));
    if (record.entities.size() > 0) world_->Restore(record);
    return absl::OkStatus();
  }

  const std::string name_;
  const absl::Duration save_interval_;
  WorldState state_;
  std::shared_ptr<World> world_;
  std::map<Owner, std::optional<Writer>> writers_;

  bool format_1_ = false;
  // Of the record of that format that is being read.
  std::string unread_;
  size_t tried_ = 0;
  std::optional<Format1ChangeSet> change_set_;
  size_t data_rows_ = 0;
};

}  // namespace

bool QueueSome(ChangeSet& save, Logs& logs) {
  for (const LogId log : std::exchange(save.folds_begun, {})) logs.BeginFold(log);
  for (; !save.records.empty(); save.records.pop_front()) {
    if (logs.has_full_write() && save.records.size() > kShortTail) return false;
    logs.Append(save.records.front().log, EncodeRecord(save.records.front()));
  }
  for (const LogId log : save.folds_ended) logs.EndFold(log);
  logs.Commit(EncodeState(save.state));
  return true;
}

absl::StatusOr<LoadedWorld> LoadWorld(Store& store, const std::string& name,
                                      absl::Duration save_interval, absl::Time now) {
  Loader loader(name, save_interval);
  absl::StatusOr<Logs> logs = Logs::Read(
      store, name, [&](std::string_view state) { return loader.AddState(state); },
      [&](LogId log, std::string_view record) { return loader.AddRecord(log, record); },
      [&](std::string_view piece, bool last) { return loader.AddPieceOfFormat1(piece, last); });
  NEARFIELD_TRY(logs.status());
  if (loader.unfinished()) return absl::CancelledError("it is a copy that was never finished");
  absl::StatusOr<std::shared_ptr<World>> world = std::move(loader).Finish(now);
  if (!world.ok()) return absl::DataLossError(world.status().message());
  return LoadedWorld{*std::move(world), *std::move(logs)};
}

}  // namespace nearfield::server
