// Tells whether some entities are just as they were, and lie where they lay.

#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace nearfield::server {

// No two states, of anything in this process, have the same.
struct Stamp {
  uint64_t serial;
  uint64_t changes;

  friend bool operator==(Stamp, Stamp) = default;
};

// Thread-safe.
class Stamper {
 public:
  // For as long as a change is under way.
  class Changing {
   public:
    explicit Changing(Stamper& stamper) : stamper_(stamper) { ++stamper_.begun_; }
    ~Changing() { ++stamper_.ended_; }
    Changing(const Changing&) = delete;
    Changing& operator=(const Changing&) = delete;

   private:
    Stamper& stamper_;
  };

  // Nothing, during a change.
  std::optional<Stamp> stamp() const {
    const uint64_t ended = ended_;
    return ended == begun_ ? std::optional(Stamp{serial_, ended}) : std::nullopt;
  }

 private:
  static inline std::atomic<uint64_t> serials = 0;

  const uint64_t serial_ = ++serials;
  std::atomic<uint64_t> begun_ = 0;
  std::atomic<uint64_t> ended_ = 0;
};

}  // namespace nearfield::server
