// The process's settings for malloc.

#pragma once

#include <malloc.h>

namespace nearfield::server {

// Otherwise the buffers of a large request go back to the kernel, to be faulted in for the next.
inline void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

}  // namespace nearfield::server
