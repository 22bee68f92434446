// How what narrows an answer goes on the wire: tags, intervals of fields, and ids to leave out.

#pragma once

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/v1/entities.pb.h"
#include "nearfield/v1/queries.pb.h"

namespace nearfield::internal {

using Wheres = google::protobuf::RepeatedPtrField<v1::Where>;

void Encode(const TagFilter& filter, v1::TagFilter& out);
void Encode(std::span<const Where> where, Wheres& out);

// What keeps the wire from carrying these, or null.
const char* IdsFault(const Ids& ids);
// Adds to those that `out` has.
void Encode(const Ids& ids, v1::Ids& out);

// Those of a batch of `rows` queries. Returns the most bytes that they add to a query, besides the
// ids that it leaves out.
absl::StatusOr<size_t> EncodeFilters(const QueryOptions& options, size_t rows,
                                     v1::QueryRequest& request);

}  // namespace nearfield::internal
