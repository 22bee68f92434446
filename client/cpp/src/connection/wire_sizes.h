// Upper bounds on what the parts of a request take on the wire, for splitting a batch without
// encoding it first.

#pragma once

#include <algorithm>
#include <cstddef>

#include "client/cpp/src/checks.h"
#include "nearfield/client.h"

namespace nearfield::internal {

// The world's name, the options, and the tags and lengths of a query's columns.
inline constexpr size_t kRequestOverhead = 256;
// The same for each read of a request, with what it waits for in place of the name.
inline constexpr size_t kReadOverhead = 256;
// The tags and lengths of a group and its columns.
inline constexpr size_t kGroupOverhead = 96;
// The tags and lengths of a field's column and its name.
inline constexpr size_t kFieldOverhead = 16;
// The tags and lengths of polygons and their columns.
inline constexpr size_t kPolygonsOverhead = 32;
// Two frames, a fraction and seconds.
inline constexpr size_t kMomentBytes = 36;
// The tags and lengths of moments and their columns, and one moment that stands for all.
inline constexpr size_t kMomentsOverhead = 28 + kMomentBytes;
// A Where with one interval, besides the name of its field.
inline constexpr size_t kWhereBytes = 40;
// A tag and a length.
inline constexpr size_t kStringIdOverhead = 3;
inline constexpr size_t kLongestStringIdBytes = kMaxStringIdLength + kStringIdOverhead;
inline constexpr size_t kDataLengthBytes = 2;
// A tag and a length.
inline constexpr size_t kMessageOverhead = 3;

// What one request has left for its rows and groups.
inline size_t RoomForRows(const ServerLimits& limits) {
  return limits.max_request_size - std::min(limits.max_request_size, kRequestOverhead);
}

}  // namespace nearfield::internal
