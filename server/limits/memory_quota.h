// An amount of memory that many share, and the part of it that each holds.
//
//   MemoryQuota views({.what = "all views' contents", .flag = "--max-view-memory", .bytes = most});
//   Charge charge(views);
//   NEARFIELD_TRY(charge.Resize(bytes));   // Given back with `charge`.
//
// A MemoryQuota is thread-safe, and must outlive its charges. A Charge is not thread-safe.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

namespace nearfield::server {

class MemoryQuota {
 public:
  struct Terms {
    std::string_view what;
    std::string_view flag;
    size_t bytes;
    // Of those, how many are kept for small charges, so that large ones cannot starve them.
    size_t reserve = 0;
    // What is charged here is charged there too.
    MemoryQuota* parent = nullptr;
  };

  explicit MemoryQuota(const Terms& terms) : terms_(terms) {}

  static MemoryQuota& Unlimited();

  size_t used() const { return used_.load(std::memory_order_relaxed); }

  size_t limit() const { return terms_.bytes; }

  // How much more a large charge could have.
  size_t room() const;

  // Keeps large charges under `ceiling` in all, since the process has no more to give.
  void Squeeze(size_t ceiling) { ceiling_.store(ceiling, std::memory_order_relaxed); }

  // Why `bytes` more cannot be had, naming the flag.
  absl::Status Refusal(size_t bytes) const;

 private:
  friend class Charge;

  size_t MostForLarge() const;
  absl::Status Take(size_t bytes, bool small);

  const Terms terms_;
  std::atomic<size_t> used_ = 0;
  std::atomic<size_t> ceiling_ = SIZE_MAX;
};

class Charge {
 public:
  explicit Charge(MemoryQuota& quota) : quota_(&quota) {}
  Charge(Charge&& other) noexcept : quota_(other.quota_), bytes_(std::exchange(other.bytes_, 0)) {}
  Charge& operator=(Charge&& other) noexcept {
    std::swap(quota_, other.quota_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() { Release(); }

  size_t bytes() const { return bytes_; }

  // If there is no room, it stays as it was.
  absl::Status Resize(size_t bytes);

  // For memory that is taken already. It counts even if there is no room.
  void Impose(size_t bytes) {
    if (bytes == bytes_) return;
    // A decrease wraps around.
    for (MemoryQuota* quota = quota_; quota != nullptr; quota = quota->terms_.parent) {
      quota->used_ += bytes - bytes_;
    }
    bytes_ = bytes;
  }

  // For a buffer that keeps its memory when it is emptied.
  absl::Status AtLeast(size_t bytes) { return bytes > bytes_ ? Resize(bytes) : absl::OkStatus(); }

  // Takes over all that `other`, a charge on the same quota, holds.
  void Absorb(Charge& other) { bytes_ += std::exchange(other.bytes_, 0); }

  void Release() { Impose(0); }

 private:
  MemoryQuota* quota_;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
