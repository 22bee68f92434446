// Turns the arguments of a read into requests, as many as it takes to stay under the server's
// limits. Only what cannot be encoded is refused here; the server judges the rest.
//
//   absl::StatusOr<Parts<v1::GetRequest>> parts = GetRequests("arena", ids, options, limits);

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "nearfield/client.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/v1/neighbors.pb.h"
#include "nearfield/v1/queries.pb.h"
#include "nearfield/v1/reads.pb.h"

namespace nearfield::internal {

// The requests for one batch, of which there is at least one.
template <typename Request>
struct Parts {
  std::vector<Request> requests;
  // How many queries or ids the batch has, and how many each request but the last.
  size_t rows = 0;
  size_t rows_per_request = 0;
};

absl::StatusOr<Parts<v1::QueryRequest>> QueryRequests(const std::string& world,
                                                      const Ranges& ranges,
                                                      const QueryOptions& options,
                                                      const ServerLimits& limits);

absl::StatusOr<Parts<v1::GetRequest>> GetRequests(const std::string& world, const Ids& ids,
                                                  const GetOptions& options,
                                                  const ServerLimits& limits);

v1::NeighborsRequest NeighborsRequest(const std::string& world, const NeighborsOptions& options);

v1::ScanRequest ScanRequest(const std::string& world, const ScanOptions& options);

}  // namespace nearfield::internal
