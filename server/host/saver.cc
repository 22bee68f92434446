#include "server/host/saver.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "server/limits/checks.h"
#include "server/store/format.h"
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

Saver::Saver(std::unique_ptr<Store> store, const Claims* claims)
    : store_(std::move(store)), claims_(claims), thread_([this] { Run(); }) {}

void Saver::Adopt(const std::string& world, uint64_t incarnation) {
  const std::lock_guard lock(mutex_);
  incarnations_[world] = incarnation;
  if (incarnation == 0) incarnations_.erase(world);
  given_up_.erase(world);
}

void Saver::Save(const std::string& world, ChangeSet save, Callback done) {
  const std::lock_guard lock(mutex_);
  const auto adopted = incarnations_.find(world);
  if (adopted == incarnations_.end() || adopted->second != save.incarnation) return;
  Pending& pending = next_.pending[world];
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
  next_.pending[world] = {{.replace = true}};
  changed_.notify_one();
}

void Saver::WhenStored(const std::string& world, Callback done) {
  const std::lock_guard lock(mutex_);
  next_.waiting_for_one.emplace(world, std::move(done));
  changed_.notify_one();
}

void Saver::WhenAllStored(Callback done) {
  const std::lock_guard lock(mutex_);
  next_.waiting_for_all.push_back(std::move(done));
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
    changed_.wait(lock, [&] { return stopping_ || !next_.empty(); });
    last = stopping_;
    Round round = std::exchange(next_, {});
    lock.unlock();

    std::map<std::string, Pending>& pending = round.pending;
    Write(pending);
    Report(round);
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
  std::vector<WorldWrite> writes;
  std::vector<std::shared_ptr<Claim>> claims;
  for (auto& [world, entry] : pending) {
    entry.status = entry.write.replace ? absl::OkStatus() : DamageOf(world);
    if (!entry.status.ok()) continue;
    for (const ChangeSet& save : std::exchange(entry.unencoded, {})) {
      entry.write.change_sets.push_back(EncodeChangeSet(save));
    }
    writes.push_back(std::move(entry.write));
    writes.back().world = world;
    claims.push_back(claims_ != nullptr ? claims_->Find(world) : nullptr);
    writes.back().epoch = claims.back() ? claims.back()->epoch() : 0;
  }
  if (writes.empty()) return;
  const std::vector<absl::Status> outcomes = store_->Write(writes);
  for (size_t i = 0; i < writes.size(); ++i) {
    Pending& entry = pending.at(writes[i].world);
    // A fenced write counts as done. With the claim ended, no caller can be told that it is.
    const bool fenced = absl::IsAborted(outcomes[i]);
    if (fenced && claims[i]) claims[i]->End();
    entry.status =
        fenced ? absl::OkStatus() : Explain(writes[i].world, outcomes[i], claims_ != nullptr);
    entry.write = std::move(writes[i]);
    if (absl::IsDataLoss(entry.status)) spdlog::error("{}", std::string(entry.status.message()));
    const std::lock_guard lock(mutex_);
    given_up_.erase(entry.write.world);
    if (absl::IsDataLoss(entry.status)) given_up_.emplace(entry.write.world, entry.status);
  }
}

void Saver::Report(const Round& round) {
  absl::Status to_try_again;
  absl::Status damage;
  for (const auto& [world, entry] : round.pending) {
    (absl::IsDataLoss(entry.status) ? damage : to_try_again).Update(entry.status);
    for (const Callback& done : entry.done) done(entry.status);
  }
  for (const auto& [world, done] : round.waiting_for_one) {
    // With nothing in this round, the world's last write has either succeeded or been given up.
    const auto tried = round.pending.find(world);
    done(tried != round.pending.end() ? tried->second.status : DamageOf(world));
  }
  for (const Callback& done : round.waiting_for_all) {
    done(to_try_again.ok() ? damage : to_try_again);
  }
}

absl::Status Saver::DamageOf(const std::string& world) {
  const std::lock_guard lock(mutex_);
  const auto found = given_up_.find(world);
  return found == given_up_.end() ? absl::OkStatus() : found->second;
}

// In front of what has come since, unless that replaces it.
void Saver::PutBack(std::map<std::string, Pending>&& failed) {
  for (auto& [world, earlier] : failed) {
    Pending& later = next_.pending[world];
    if (!later.write.replace) later.write = std::move(earlier.write);
    MoveOnto(earlier.done, later.done);
  }
}

}  // namespace nearfield::server
