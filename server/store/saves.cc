#include "server/store/saves.h"

#include <deque>
#include <map>
#include <string_view>
#include <utility>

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
    if ((log == kFormat1Log) != (world_ == nullptr)) return Invalid("its formats are mixed");
    if (log == kFormat1Log) return AddFormat1(bytes);
    absl::StatusOr<Record> record = DecodeRecord(log, bytes, state_.settings);
    NEARFIELD_TRY(record.status());
    world_->Restore(*record);
    for (const Owner owner : record->forgotten) writers_.erase(owner);
    for (Writer& writer : record->writers) writers_[writer.owner] = std::move(writer);
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<World>> Finish(absl::Time now) && {
    if (!format_1_.empty()) world_ = World::BeginRestore(name_, state_, save_interval_);
    if (!world_) return Invalid("it has no state");
    for (; !format_1_.empty(); format_1_.pop_front()) world_->Restore(format_1_.front());
    for (auto& [owner, writer] : writers_) state_.roster.writers.push_back(std::move(writer));
    NEARFIELD_TRY(CheckRoster(state_.roster, state_.settings));
    world_->EndRestore(state_, now);
    return std::move(world_);
  }

 private:
  // Each has the whole state, so the world cannot be begun before the last.
  absl::Status AddFormat1(std::string_view bytes) {
    absl::StatusOr<Format1ChangeSet> save = DecodeFormat1(bytes);
    NEARFIELD_TRY(save.status());
    if (save->base != format_1_.empty() ||
        (!save->base && (save->state.settings != state_.settings ||
                         save->state.incarnation != state_.incarnation))) {
      return Invalid("its change sets do not belong together");
    }
    save->state.size = save->base ? save->record.entities.size() : state_.size;
    state_ = std::move(save->state);
    format_1_.push_back(std::move(save->record));
    return absl::OkStatus();
  }

  const std::string name_;
  const absl::Duration save_interval_;
  WorldState state_;
  std::shared_ptr<World> world_;
  std::map<Owner, Writer> writers_;
  std::deque<Record> format_1_;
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
      [&](LogId log, std::string_view record) { return loader.AddRecord(log, record); });
  NEARFIELD_TRY(logs.status());
  absl::StatusOr<std::shared_ptr<World>> world = std::move(loader).Finish(now);
  if (!world.ok()) return absl::DataLossError(world.status().message());
  return LoadedWorld{*std::move(world), *std::move(logs)};
}

}  // namespace nearfield::server
