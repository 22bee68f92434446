#include "server/limits/memory_quota.h"

#include <algorithm>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr size_t kMostInSmall = size_t{256} << 10;

}  // namespace

MemoryQuota& MemoryQuota::Unlimited() {
  static MemoryQuota unlimited({.bytes = SIZE_MAX / 2});
  return unlimited;
}

size_t MemoryQuota::MostForLarge() const {
  return std::min(terms_.bytes - terms_.reserve, ceiling_.load(std::memory_order_relaxed));
}

size_t MemoryQuota::room() const {
  const size_t most = MostForLarge();
  const size_t own = most - std::min(most, used());
  return terms_.parent == nullptr ? own : std::min(own, terms_.parent->room());
}

absl::Status MemoryQuota::Take(size_t bytes, bool small) {
  const size_t most = small && terms_.reserve > 0 ? terms_.bytes : MostForLarge();
  size_t seen = used();
  do {
    if (seen + bytes > most) return Refusal(bytes);
  } while (!used_.compare_exchange_weak(seen, seen + bytes));
  if (terms_.parent == nullptr) return absl::OkStatus();
  absl::Status taken = terms_.parent->Take(bytes, small);
  if (!taken.ok()) used_ -= bytes;
  return taken;
}

absl::Status MemoryQuota::Refusal(size_t bytes) const {
  const size_t taken = used();
  if (ceiling_ < terms_.bytes - terms_.reserve && taken + bytes <= terms_.bytes - terms_.reserve) {
    return absl::ResourceExhaustedError(
        Text("the server is too near its memory limit (--max-memory) to take ", Size(bytes),
             " more for ", terms_.what, "; raise the limit, remove entities or drop a world"));
  }
  return absl::ResourceExhaustedError(Text("there is no room for ", Size(bytes),
                                           " more: ", terms_.what, " take ", Size(taken),
                                           " of their limit of ", Size(terms_.bytes), " (",
                                           terms_.flag, "); ask for less, or try later"));
}

absl::Status Charge::Resize(size_t bytes) {
  if (bytes <= bytes_) {
    Impose(bytes);
  } else {
    NEARFIELD_TRY(quota_->Take(bytes - bytes_, bytes <= kMostInSmall));
    bytes_ = bytes;
  }
  return absl::OkStatus();
}

}  // namespace nearfield::server
