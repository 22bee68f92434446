// The process's settings for malloc.

#pragma once

#include <malloc.h>

#include <algorithm>
#include <thread>

namespace nearfield::server {

// Before any thread starts.
inline void TuneMalloc() {
  // Each arena keeps free memory that the others cannot use, and by default a core has eight.
  mallopt(M_ARENA_MAX, static_cast<int>(std::max(std::thread::hardware_concurrency(), 2U)));
  // Otherwise the buffers of a large request go back to the kernel, to be faulted in for the next.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace nearfield::server
