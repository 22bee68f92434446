// How often the process's threads have had to sleep for a lock. Only a wait touches these, so a
// lock that is free costs nothing more. Thread-safe.

#pragma once

#include <atomic>
#include <cstdint>

namespace nearfield::server {

inline std::atomic<uint64_t> word_lock_waits = 0;
inline std::atomic<uint64_t> gate_waits = 0;

}  // namespace nearfield::server
