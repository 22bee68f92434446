// The process's settings for malloc.

#pragma once

#include <malloc.h>

#include <algorithm>
#include <thread>

namespace nearfield::server {

// Kept, the buffers of one large request serve the next without being faulted in again. But they
// are of no use to a larger one, or to another arena, so near the limit they must go back at once.
inline void KeepLargeBlocks(bool keep) {
  mallopt(M_MMAP_THRESHOLD, keep ? 32 << 20 : 256 << 10);
  mallopt(M_TRIM_THRESHOLD, keep ? 128 << 20 : 1 << 20);
}

// Before any thread starts.
inline void TuneMalloc() {
  // Each arena keeps free memory that the others cannot use, and by default a core has eight.
  mallopt(M_ARENA_MAX, static_cast<int>(std::max(std::thread::hardware_concurrency(), 2U)));
  KeepLargeBlocks(true);
}

}  // namespace nearfield::server
