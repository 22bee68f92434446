// Turns the arguments of a read into a request. Only what cannot be encoded is refused here; the
// server judges the rest.
//
//   absl::StatusOr<Parts<v1::GetRequest>> parts = GetRequests(ids, options);

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/v1/neighbors.pb.h"
#include "nearfield/v1/queries.pb.h"
#include "nearfield/v1/reads.pb.h"

namespace nearfield::internal {

struct ExcludedStart {
  size_t ids = 0;
  size_t bytes = 0;
};

// A batch, which is sent in parts if it passes the server's limits.
template <typename Request>
struct Parts {
  Request whole;
  // How many queries or ids it has, and the most that one takes on the wire.
  size_t rows = 0;
  size_t row_bytes = 0;
  // What every part repeats, beyond kReadOverhead.
  size_t shared_bytes = 0;
  // If each query leaves out ids of its own: where they start for each row, and for the end.
  std::vector<ExcludedStart> excluded_starts;
  // If each query has a polygon of its own: the bytes of those before each row, and before the end.
  std::vector<size_t> polygon_starts;
};

void Encode(const Columns& columns, v1::Columns& out);

absl::StatusOr<Parts<v1::QueryRequest>> QueryRequests(const Ranges& ranges,
                                                      const QueryOptions& options);

absl::StatusOr<Parts<v1::GetRequest>> GetRequests(const Ids& ids, const GetOptions& options);

v1::NeighborsRequest NeighborsRequest(const std::string& world, const NeighborsOptions& options);

v1::OverlapsRequest OverlapsRequest(const std::string& world, const OverlapsOptions& options);

v1::ScanRequest ScanRequest(const std::string& world, const ScanOptions& options);

// A sequence of 0 means that there is nothing to wait for.
template <typename Request>
void EncodeAfter(const v1::After& after, Request& request) {
  request.clear_after();
  if (after.sequence() != 0) *request.mutable_after() = after;
}

}  // namespace nearfield::internal
