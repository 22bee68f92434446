// The rules that a writer checks changes by. If its handle did not know the world's settings, they
// are asked for as the writer opens.
//
//   KnownRules rules({.name = "arena"}, [=] { return world.ShowAsync(); });
//   CheckColumns(change, rules.Get([&] { return connected; }));
//
// Thread-safe.

#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "client/cpp/src/writing/row_checks.h"
#include "nearfield/call.h"
#include "nearfield/world.h"

namespace nearfield::internal {

class KnownRules {
 public:
  using Ask = std::function<Pending<WorldInfo>()>;

  KnownRules(WorldRules given, Ask ask)
      : given_(std::move(given)), ask_(std::move(ask)), learned_(given_) {
    known_ = given_.settings.has_value();
    if (!known_) asked_ = ask_();
  }

  const WorldRules& given() const { return given_; }

  // A writer takes changes while its server is away. So each answer is waited for only once and
  // briefly, and after a failure is asked for again only when the writer is `connected`.
  const WorldRules& Get(absl::FunctionRef<bool()> connected) {
    if (known_) return learned_;
    const std::lock_guard lock(mutex_);
    Collect();
    if (!known_ && !asked_.valid() && connected()) {
      asked_ = ask_();
      patience_ = kPatience;
      Collect();
    }
    return known_ ? learned_ : given_;
  }

 private:
  static constexpr absl::Duration kPatience = absl::Seconds(1);

  void Collect() {
    if (!asked_.WaitFor(std::exchange(patience_, absl::ZeroDuration()))) return;
    const absl::StatusOr<WorldInfo> info = asked_.Take();
    if (!info.ok()) return;
    learned_.settings = info->settings;
    known_ = true;
  }

  const WorldRules given_;
  const Ask ask_;
  // Constant once `known_`.
  WorldRules learned_;
  std::atomic<bool> known_;

  std::mutex mutex_;
  Pending<WorldInfo> asked_;
  absl::Duration patience_ = kPatience;
};

}  // namespace nearfield::internal
