// Each range as the wire has it, in a batch of queries and in a view.

#pragma once

#include "absl/status/statusor.h"
#include "nearfield/v1/queries.pb.h"
#include "nearfield/v1/views.pb.h"
#include "server/search/queries.h"
#include "server/watch/view_spec.h"
#include "server/world/world.h"

namespace nearfield::server {

// With only its ranges set, and borrowed from `request`.
absl::StatusOr<QueryBatch> DecodeRanges(const v1::QueryRequest& request, const World& world);

// With only `range`, `leave`, `around` and `outline` set.
absl::StatusOr<ViewSpec> DecodeRange(const v1::View& view, const World& world);

}  // namespace nearfield::server
