// Something that waits on a world, such as a stream, and has work to do whenever it is woken. Its
// steps never overlap, so what only they touch needs no lock.
//
// Waking is thread-safe. It must be owned by a shared_ptr.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "server/host/worker_pool.h"
#include "server/limits/work_budget.h"

namespace nearfield::server {

class HostedWorld;

class Task : public std::enable_shared_from_this<Task> {
 public:
  explicit Task(std::shared_ptr<HostedWorld> hosted) : hosted_(std::move(hosted)) {}
  virtual ~Task() = default;

  // At least one step begins after this call does. A small one may run on this thread.
  void Wake();

  // The same, but always on the worker pool.
  void WakeLater();

 protected:
  HostedWorld& hosted() const { return *hosted_; }

 private:
  // Returns whether it has done all that it can for now.
  virtual bool Step(WorkBudget& budget) = 0;

  Job MakeJob();

  const std::shared_ptr<HostedWorld> hosted_;
  std::atomic<uint64_t> wakes_ = 0;
};

}  // namespace nearfield::server
