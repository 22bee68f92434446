// How much callers may ask. Each has a flag of the same name.

#pragma once

#include <cstddef>
#include <cstdint>

namespace nearfield::server {

struct Limits {
  size_t max_request_size = size_t{16} << 20;
  size_t max_answer_size = size_t{512} << 20;
  size_t max_tick_size = size_t{512} << 20;
  size_t max_views = 100'000;
  size_t max_queries = 100'000;
  size_t max_groups = 10'000;
  size_t max_connections = 10'000;
  size_t max_streams = 1'000;
};

// What a writer that resumes may send over `max_request_size`, for the numbers of its batches. To
// refuse them would lose their order.
inline constexpr size_t kRoomToResume = size_t{1} << 20;

inline constexpr uint32_t kMostInPage = 1000;

// How many worlds a page lists, for a caller who asked for `wanted`.
inline size_t PageSize(uint32_t wanted) {
  return wanted == 0 || wanted > kMostInPage ? kMostInPage : wanted;
}

// Stock clients refuse a message over 4 MiB.
inline constexpr size_t kMostInUnary = size_t{4} << 20;

// A chunk is sent once it holds kEnoughInChunk. Its rows never take more than kMostInChunk, which
// leaves room under 1 MiB for the fields around them.
inline constexpr size_t kEnoughInChunk = size_t{512} << 10;
inline constexpr size_t kMostInChunk = size_t{1020} << 10;

}  // namespace nearfield::server
