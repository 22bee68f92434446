#include "server/host/saver.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "server/store/format.h"
#include "server/world/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr std::chrono::milliseconds kRetryAfter(250);

template <typename T>
void MoveOnto(std::vector<T>& from, std::vector<T>& onto) {
  std::ranges::move(from, std::back_inserter(onto));
}

absl::Status Explain(const std::string& world, const absl::Status& status, bool in_cluster) {
  if (status.ok()) return status;
  if (absl::IsDataLoss(status)) {
    return absl::DataLossError(Text("the store's file is damaged where it holds world ",
                                    Quoted(world), ": ", status.message(),
                                    "; move the other worlds to a new one with --backup-to"));
  }
  // Clients try again after UNAVAILABLE, which suits a database that is down, but not a bad disk.
  const auto code = in_cluster ? absl::StatusCode::kUnavailable : absl::StatusCode::kInternal;
  return {absl::IsResourceExhausted(status) ? status.code() : code,
          Text("the server cannot store at present: ", status.message(),
               "; changes are applied but not stored until it can")};
}

}  // namespace

Saver::Saver(std::unique_ptr<Store> store, const Tenures* tenures)
    : store_(std::move(store)), tenures_(tenures), thread_([this] { Run(); }) {}

void Saver::Adopt(const std::string& world, uint64_t incarnation) {
  const std::lock_guard lock(mutex_);
  incarnations_[world] = incarnation;
  if (incarnation == 0) incarnations_.erase(world);
}

void Saver::Save(const std::string& world, ChangeSet save, Callback done) {
  const std::lock_guard lock(mutex_);
  const auto adopted = incarnations_.find(world);
  if (adopted == incarnations_.end() || adopted->second != save.incarnation) return;
  Pending& pending = pending_[world];
  if (save.base) {
    pending.write = {.replace = true};
    pending.unencoded.clear();
  }
  pending.unencoded.push_back(std::move(save));
  if (done) pending.done.push_back(std::move(done));
  changed_.notify_one();
}

void Saver::Drop(const std::string& world) {
  const std::lock_guard lock(mutex_);
  incarnations_.erase(world);
  pending_[world] = {{.replace = true}};
  changed_.notify_one();
}

void Saver::WhenStored(Callback done) {
  const std::lock_guard lock(mutex_);
  barriers_.push_back(std::move(done));
  changed_.notify_one();
}

void Saver::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Saver::Run() {
  pthread_setname_np(pthread_self(), "saver");
  bool failing = false;
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    if (failing) changed_.wait_for(lock, kRetryAfter, [&] { return stopping_; });
    changed_.wait(lock, [&] { return stopping_ || !pending_.empty() || !barriers_.empty(); });
    last = stopping_;
    std::map<std::string, Pending> pending = std::exchange(pending_, {});
    const std::vector<Callback> barriers = std::exchange(barriers_, {});
    lock.unlock();

    Write(pending);
    absl::Status first_failure;
    for (const auto& [world, entry] : pending) {
      first_failure.Update(entry.status);
      for (const Callback& done : entry.done) done(entry.status);
      if (absl::IsDataLoss(entry.status)) spdlog::error("{}", std::string(entry.status.message()));
    }
    for (const Callback& done : barriers) done(first_failure);
    std::erase_if(pending, [](const auto& entry) {
      return entry.second.status.ok() || absl::IsDataLoss(entry.second.status);
    });
    if (failing && pending.empty()) spdlog::info("saving works again");
    if (!failing && !pending.empty()) {
      spdlog::error("{}", std::string(pending.begin()->second.status.message()));
    }
    failing = !pending.empty();

    lock.lock();
    PutBack(std::move(pending));
  }
}

void Saver::Write(std::map<std::string, Pending>& pending) {
  if (pending.empty()) return;
  std::vector<WorldWrite> writes;
  std::vector<std::shared_ptr<Tenure>> tenures;
  for (auto& [world, entry] : pending) {
    for (const ChangeSet& save : std::exchange(entry.unencoded, {})) {
      entry.write.change_sets.push_back(EncodeChangeSet(save));
    }
    writes.push_back(std::move(entry.write));
    writes.back().world = world;
    tenures.push_back(tenures_ != nullptr ? tenures_->Find(world) : nullptr);
    writes.back().epoch = tenures.back() ? tenures.back()->epoch() : 0;
  }
  const std::vector<absl::Status> outcomes = store_->Write(writes);
  for (size_t i = 0; i < writes.size(); ++i) {
    Pending& entry = pending.at(writes[i].world);
    // A fenced write counts as done. With the tenure ended, no caller can be told that it is.
    const bool fenced = absl::IsAborted(outcomes[i]);
    if (fenced && tenures[i]) tenures[i]->End();
    entry.status =
        fenced ? absl::OkStatus() : Explain(writes[i].world, outcomes[i], tenures_ != nullptr);
    entry.write = std::move(writes[i]);
  }
}

// In front of what has come since, unless that replaces it.
void Saver::PutBack(std::map<std::string, Pending>&& failed) {
  for (auto& [world, earlier] : failed) {
    Pending& later = pending_[world];
    if (!later.write.replace) later.write = std::move(earlier.write);
    MoveOnto(earlier.done, later.done);
  }
}

}  // namespace nearfield::server
