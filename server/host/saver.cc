#include "server/host/saver.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "server/limits/checks.h"
#include "server/store/saves.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

constexpr std::chrono::milliseconds kRetryAfter(250);

// A write of less than this goes into the next transaction, whatever else does.
constexpr size_t kSmallBytes = size_t{64} << 10;

// For this long after one, the writes of other worlds' large saves are smaller, and less efficient.
constexpr std::chrono::seconds kConsiderateFor(2);
constexpr size_t kConsiderateBytes = size_t{384} << 10;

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

void Saver::Continue(const std::string& world, Logs logs) {
  const std::lock_guard lock(mutex_);
  Ask(world, std::move(logs));
}

void Saver::Adopt(const std::string& world, uint64_t incarnation) {
  const std::lock_guard lock(mutex_);
  incarnations_[world] = incarnation;
  if (incarnation != 0) return;
  incarnations_.erase(world);
  Ask(world, Closing());
}

void Saver::Save(const std::string& world, ChangeSet save, Callback done) {
  const std::lock_guard lock(mutex_);
  const auto adopted = incarnations_.find(world);
  if (adopted == incarnations_.end() || adopted->second != save.state.incarnation) return;
  Ask(world, Job{std::move(save), std::move(done)});
}

void Saver::Drop(const std::string& world) {
  const std::lock_guard lock(mutex_);
  incarnations_.erase(world);
  Ask(world, Job());
}

void Saver::WhenStored(const std::string& world, Callback done) {
  const std::lock_guard lock(mutex_);
  Ask(world, Waiter{world, std::move(done)});
}

void Saver::WhenAllStored(Callback done) {
  const std::lock_guard lock(mutex_);
  Ask("", Waiter{std::nullopt, std::move(done)});
}

// With the mutex.
void Saver::Ask(const std::string& world, decltype(Request::what) what) {
  requests_.push_back({world, std::move(what)});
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
  while (!last_try_ || NextRound() <= Clock::now()) {
    if (!last_try_) TakeRequests();
    Write(Choose());
    NoteTrouble();
    std::erase_if(waiters_, [&](const Waiter& waiter) {
      const std::optional<absl::Status> outcome = OutcomeFor(waiter);
      if (outcome) waiter.done(*outcome);
      return outcome.has_value();
    });
    store_->Tidy();
  }
}

// It waits until there are some, or it is time for the next round.
void Saver::TakeRequests() {
  const Clock::time_point next_round = NextRound();
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, next_round, [&] { return stopping_ || !requests_.empty(); });
  std::vector<Request> requests = std::exchange(requests_, {});
  last_try_ = stopping_;
  lock.unlock();
  for (Request& request : requests) Take(std::move(request));
  if (!last_try_) return;
  for (const auto& [world, saving] : busy_) saving->retry_at = {};
}

Saver::Clock::time_point Saver::NextRound() const {
  Clock::time_point next = Clock::now() + std::chrono::hours(1);
  for (const auto& [world, saving] : busy_) next = std::min(next, saving->retry_at);
  return next;
}

void Saver::Take(Request request) {
  const std::string& world = request.world;
  if (auto* job = std::get_if<Job>(&request.what)) return TakeJob(world, std::move(*job));
  if (auto* waiter = std::get_if<Waiter>(&request.what)) {
    waiter->number = ++numbers_;
    return waiters_.push_back(std::move(*waiter));
  }
  const auto found = worlds_.find(world);
  if (auto* logs = std::get_if<Logs>(&request.what)) {
    worlds_.insert_or_assign(world, Saving{std::move(*logs)});
  } else if (found != worlds_.end() && !found->second.jobs.empty()) {
    found->second.closing = true;
    return;
  } else {
    worlds_.erase(world);
  }
  busy_.erase(world);
}

void Saver::TakeJob(const std::string& world, Job job) {
  job.number = ++numbers_;
  if (!job.save || job.save->first) {
    // Whoever waits for what this replaces now waits for this.
    const auto old = busy_.find(world);
    if (old != busy_.end() && !old->second->jobs.empty()) {
      job.number = old->second->jobs.front().number;
    }
    worlds_.insert_or_assign(world, Saving{.logs = Logs(world), .closing = !job.save});
  }
  Saving& saving = worlds_.at(world);
  if (absl::IsDataLoss(saving.trouble)) {
    if (job.done) job.done(saving.trouble);
    return;
  }
  saving.jobs.push_back(std::move(job));
  busy_[world] = &saving;
}

// The worlds whose next writes make up one transaction.
std::vector<std::string> Saver::Choose() {
  const Clock::time_point now = Clock::now();
  std::vector<std::string> chosen;
  std::vector<std::pair<uint64_t, std::string>> large;
  for (const auto& [world, saving] : busy_) {
    if (saving->retry_at > now) continue;
    if (!saving->write) PrepareWrite(world, *saving);
    if (!saving->jobs.empty() && saving->write_ends_job && saving->write->bytes() < kSmallBytes) {
      chosen.push_back(last_small_world_ = world);
      last_small_time_ = now;
    } else {
      large.emplace_back(saving->last_round, world);
    }
  }
  // The small ones have waited for a large write already.
  if (std::exchange(last_round_was_large_, false) && !chosen.empty()) return chosen;
  ++rounds_;
  std::ranges::sort(large);
  size_t bytes = 0;
  for (auto& [last_round, world] : large) {
    Saving& saving = *busy_.at(world);
    // One that only erases is as large as it can be, or there would have been no need of it.
    bytes += saving.write->pieces.empty() ? Logs::kWriteBytes : saving.write->bytes();
    if (last_round_was_large_ && bytes > WriteBytesFor(world)) break;
    last_round_was_large_ = true;
    saving.last_round = rounds_;
    chosen.push_back(std::move(world));
  }
  return chosen;
}

size_t Saver::WriteBytesFor(const std::string& world) const {
  const bool has_company =
      world != last_small_world_ && Clock::now() < last_small_time_ + kConsiderateFor;
  return has_company ? kConsiderateBytes : Logs::kWriteBytes;
}

void Saver::PrepareWrite(const std::string& world, Saving& saving) const {
  Job* const job = saving.jobs.empty() ? nullptr : &saving.jobs.front();
  if (job != nullptr && !job->save) {
    saving.write = {.world = world, .replace = true};
    saving.write_ends_job = true;
    return;
  }
  if (job != nullptr && !job->all_queued) job->all_queued = QueueSome(*job->save, saving.logs);
  // A save's short tail goes with the write before it.
  saving.write =
      saving.logs.TakeWrite(WriteBytesFor(world) * (saving.logs.committing() ? 3 : 2) / 2);
  saving.write_ends_job = job != nullptr && job->all_queued && !saving.logs.committing();
}

void Saver::Write(const std::vector<std::string>& worlds) {
  if (worlds.empty()) return;
  std::vector<WorldWrite> writes;
  std::vector<std::shared_ptr<Claim>> claims;
  for (const std::string& world : worlds) {
    writes.push_back(*std::exchange(busy_.at(world)->write, std::nullopt));
    claims.push_back(claims_ != nullptr ? claims_->Find(world) : nullptr);
    writes.back().epoch = claims.back() ? claims.back()->epoch() : 0;
  }
  const std::vector<absl::Status> outcomes = store_->Write(writes);
  for (size_t i = 0; i < writes.size(); ++i) {
    // A fenced write counts as done. With the claim ended, no caller can be told that it is.
    const bool fenced = absl::IsAborted(outcomes[i]);
    if (fenced && claims[i]) claims[i]->End();
    const absl::Status status =
        fenced ? absl::OkStatus() : Explain(worlds[i], outcomes[i], claims_ != nullptr);
    if (!status.ok()) busy_.at(worlds[i])->write = std::move(writes[i]);
    OnWritten(worlds[i], status);
  }
}

void Saver::OnWritten(const std::string& world, const absl::Status& status) {
  Saving& saving = *busy_.at(world);
  saving.trouble = status;
  saving.tried_after = numbers_;
  if (status.ok()) {
    if (saving.write_ends_job) {
      const Callback done = std::move(saving.jobs.front().done);
      saving.jobs.pop_front();
      if (done) done(status);
    }
    const bool closed = saving.closing && saving.jobs.empty();
    if (closed || !saving.has_work()) busy_.erase(world);
    if (closed) worlds_.erase(world);
    return;
  }
  saving.retry_at = last_try_ ? Clock::time_point::max() : Clock::now() + kRetryAfter;
  for (const Job& job : saving.jobs) {
    if (job.done) job.done(status);
  }
  if (!absl::IsDataLoss(status)) return;
  spdlog::error("{}", std::string(status.message()));
  for (Waiter& waiter : waiters_) waiter.damage = status;
  saving = {.logs = Logs(world), .trouble = status};
  busy_.erase(world);
}

void Saver::NoteTrouble() {
  const auto failed =
      std::ranges::find_if(busy_, [](const auto& entry) { return !entry.second->trouble.ok(); });
  const bool failing = failed != busy_.end();
  if (failing == std::exchange(failing_, failing)) return;
  if (!failing) return spdlog::info("saving works again");
  spdlog::error("{}", std::string(failed->second->trouble.message()));
}

// Nothing, if it must wait on.
std::optional<absl::Status> Saver::OutcomeFor(const Waiter& waiter) const {
  const auto outcome_of = [&](const Saving& saving) -> std::optional<absl::Status> {
    if (absl::IsDataLoss(saving.trouble)) return saving.trouble;
    if (saving.jobs.empty() || saving.jobs.front().number > waiter.number) return absl::OkStatus();
    if (!saving.trouble.ok() && saving.tried_after >= waiter.number) return saving.trouble;
    return std::nullopt;
  };
  if (waiter.world) {
    const auto found = worlds_.find(*waiter.world);
    return found != worlds_.end() ? outcome_of(found->second) : absl::OkStatus();
  }
  absl::Status to_try_again;
  for (const auto& [world, saving] : busy_) {
    const std::optional<absl::Status> outcome = outcome_of(*saving);
    if (!outcome) return std::nullopt;
    to_try_again.Update(*outcome);
  }
  return to_try_again.ok() ? waiter.damage : to_try_again;
}

}  // namespace nearfield::server
