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

}  // namespace

Saver::Saver(std::unique_ptr<Store> store) : store_(std::move(store)), thread_([this] { Run(); }) {}

void Saver::Adopt(const std::string& world, uint64_t incarnation) {
  const std::lock_guard lock(mutex_);
  incarnations_[world] = incarnation;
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

    const absl::Status status = Write(pending);
    if (std::exchange(failing, !status.ok()) != failing) {
      spdlog::log(failing ? spdlog::level::err : spdlog::level::info, "{}",
                  failing ? std::string(status.message()) : "saving works again");
    }
    for (const auto& [world, entry] : pending) {
      for (const Callback& done : entry.done) done(status);
    }
    for (const Callback& done : barriers) done(status);
    if (status.ok()) pending.clear();

    lock.lock();
    PutBack(std::move(pending));
  }
}

absl::Status Saver::Write(std::map<std::string, Pending>& pending) {
  if (pending.empty()) return absl::OkStatus();
  std::vector<WorldWrite> writes;
  for (auto& [world, entry] : pending) {
    for (const ChangeSet& save : std::exchange(entry.unencoded, {})) {
      entry.write.change_sets.push_back(EncodeChangeSet(save));
    }
    writes.push_back(std::move(entry.write));
    writes.back().world = world;
  }
  const absl::Status status = store_->Write(writes);
  if (status.ok()) return status;
  for (WorldWrite& write : writes) {
    Pending& entry = pending.at(write.world);
    entry.write = std::move(write);
  }
  return {status.code(), Text("changes are applied but not stored, and the server keeps trying: ",
                              status.message())};
}

// In front of what has come since, unless that replaces it.
void Saver::PutBack(std::map<std::string, Pending> failed) {
  for (auto& [world, earlier] : failed) {
    Pending& later = pending_[world];
    if (!later.write.replace) later.write = std::move(earlier.write);
    MoveOnto(earlier.done, later.done);
  }
}

}  // namespace nearfield::server
