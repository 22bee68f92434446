// Shares out the server's memory, and watches how much the process really has.
//
//   Memory memory({.total = AvailableMemory(), .in_flight = ..., .views = ...});
//   Charge charge(memory.in_flight());
//
// Worlds are not counted byte by byte. They have what the process's resident size leaves under the
// limit, since that size is what the kernel kills a process for.
//
// Thread-safe. It must outlive every charge.

#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

#include "server/limits/memory_quota.h"

namespace nearfield::server {

// The machine's memory, or the least limit of the process's control groups if that is lower.
// `root` stands for "/".
size_t AvailableMemory(const std::filesystem::path& root = "/");

struct MemoryLimits {
  size_t total;
  size_t in_flight;
  size_t views;
};

class Memory {
 public:
  // The watcher calls these on its own thread.
  struct Hooks {
    // What the worlds will take while they are being saved, which growth must leave room for.
    std::function<size_t()> foresee;
    // Resident memory is past the limit and rising; if `critical`, it must be stopped at any cost.
    std::function<void(bool critical)> on_rising;
  };

  explicit Memory(const MemoryLimits& limits);

  const MemoryLimits& limits() const { return limits_; }
  size_t resident() const { return resident_; }

  // Returns once the earlier ones are no longer running.
  void SetHooks(Hooks hooks);

  // For requests and answers.
  MemoryQuota& in_flight() { return in_flight_; }
  MemoryQuota& views() { return views_; }
  // For what the batches that are not yet applied may add to their worlds.
  MemoryQuota& growth() { return growth_; }

 private:
  void Watch(const std::stop_token& stop);
  void Measure();

  const MemoryLimits limits_;
  MemoryQuota in_flight_;
  MemoryQuota views_;
  MemoryQuota growth_;
  std::atomic<size_t> resident_ = 0;
  size_t foreseen_ = 0;
  std::mutex mutex_;  // Held by the watcher while it is awake.
  Hooks hooks_;
  std::jthread watcher_;
};

}  // namespace nearfield::server
