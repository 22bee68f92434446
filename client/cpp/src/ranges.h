// How each kind of range goes on the wire, as a batch of queries and as a view.

#pragma once

#include <cstddef>

#include "absl/status/statusor.h"
#include "nearfield/queries.h"
#include "nearfield/v1/queries.pb.h"
#include "nearfield/v1/views.pb.h"
#include "nearfield/views.h"

namespace nearfield::internal {

// Returns the most bytes that a query takes.
absl::StatusOr<size_t> EncodeQueries(const Ranges& ranges, v1::QueryRequest& request);

// Whether the wire can carry a view's range.
absl::Status CheckRange(const View& view);
void EncodeRange(const View& view, v1::View& out);

}  // namespace nearfield::internal
