// The assemblers (see call.h) of the calls whose answers come in chunks or pages. Each appends
// chunk after chunk to flat columns, and at the end checks that nothing is missing. Those of
// queries and gets work inside a ReadsAssembler.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/reading/requests.h"
#include "nearfield/answers.h"
#include "nearfield/v1/worlds.pb.h"
#include "nearfield/world.h"

namespace nearfield::internal {

// What a request of reads has left.
struct RoomForReads {
  size_t bytes = 0;
  size_t rows = 0;
};

// Hands out the parts of a batch, and relates their answers to the whole.
template <typename Request>
class SplitBatch {
 public:
  explicit SplitBatch(Parts<Request> parts) : parts_(std::move(parts)) {}

  // Adds a read of the rows that are not yet answered, and says whether it has them all. As the
  // first read it has as many as fit, and at least one. Otherwise it is left out unless all do.
  bool AddPart(RoomForReads& room, v1::StreamReadsRequest& reads);
  // Counts that read as answered, and says whether the whole batch then is.
  bool EndPart();
  absl::Status Explain(absl::Status error) const;

 protected:
  // Makes the later requests ask for the tick that this one was answered from, unless they ask
  // about the past, which a new tick does not change.
  void StayOn(std::optional<uint64_t> tick) {
    if (!request().has_at()) tick_ = tick;
  }

  size_t rows() const { return parts_.rows; }
  const Request& request() const { return parts_.whole; }
  // The position in the batch of the first row of the request being answered.
  size_t first_row() const { return first_row_; }

 private:
  // Of a part with `count` rows from first_row() on.
  size_t PartBytes(size_t count) const;
  void CutExcluded(Request& part);

  Parts<Request> parts_;
  std::optional<uint64_t> tick_;
  // Once the batch is split: all of it but its rows.
  std::optional<Request> shell_;
  size_t first_row_ = 0;
  size_t row_count_ = 0;
};

// Hands out the one request of a call that is never split.
template <typename Request>
class SingleRequest {
 public:
  explicit SingleRequest(Request request) : request_(std::move(request)) {}

  const Message* NextRequest() { return std::exchange(sent_, true) ? nullptr : &request_; }
  void SetAfter(const v1::After& after) { EncodeAfter(after, request_); }
  absl::Status Explain(absl::Status error) const { return error; }

 protected:
  const Request& request() const { return request_; }

 private:
  Request request_;
  bool sent_ = false;
};

class QueryBatchAssembler : public SplitBatch<v1::QueryRequest> {
 public:
  using Response = v1::QueryResponse;
  using Value = Answers;
  using SplitBatch::SplitBatch;

  absl::Status Add(const Response& chunk);
  absl::StatusOr<Answers> Finish();

 private:
  Answers answers_;
  // The last query so far has more rows in the next chunk.
  bool continues_ = false;
};

// For a batch of one.
class QueryAssembler : public QueryBatchAssembler {
 public:
  using Value = Answer;
  using QueryBatchAssembler::QueryBatchAssembler;

  absl::StatusOr<Answer> Finish();
};

class GetAssembler : public SplitBatch<v1::GetRequest> {
 public:
  using Response = v1::GetResponse;
  using Value = Found;
  using SplitBatch::SplitBatch;

  absl::Status Add(const Response& chunk);
  absl::StatusOr<Found> Finish();

 private:
  Found found_;
};

class ScanAssembler : public SingleRequest<v1::ScanRequest> {
 public:
  using Response = v1::ScanResponse;
  using Value = Snapshot;
  using SingleRequest::SingleRequest;

  absl::Status Add(const Response& chunk);
  absl::StatusOr<Snapshot> Finish();

 private:
  Snapshot snapshot_;
};

class NeighborsAssembler : public SingleRequest<v1::NeighborsRequest> {
 public:
  using Response = v1::NeighborsResponse;
  using Value = Neighborhoods;
  using SingleRequest::SingleRequest;

  absl::Status Add(const Response& chunk);
  absl::StatusOr<Neighborhoods> Finish();

 private:
  absl::Status AddSums(const Response& chunk);

  Neighborhoods all_{.starts = {0}};
  size_t total_entities_ = 0;
  size_t total_subjects_ = 0;
};

class OverlapsAssembler : public SingleRequest<v1::OverlapsRequest> {
 public:
  using Response = v1::OverlapsResponse;
  using Value = OverlappingPairs;
  using SingleRequest::SingleRequest;

  absl::Status Add(const Response& chunk);
  absl::StatusOr<OverlappingPairs> Finish();

 private:
  OverlappingPairs pairs_;
  size_t total_entities_ = 0;
  size_t total_pairs_ = 0;
};

class WorldListAssembler {
 public:
  using Response = v1::ListWorldsResponse;
  using Value = std::vector<WorldInfo>;

  const Message* NextRequest() { return std::exchange(more_, false) ? &request_ : nullptr; }
  absl::Status Add(const Response& page);
  absl::Status Explain(absl::Status error) const { return error; }
  absl::StatusOr<Value> Finish() { return std::move(worlds_); }

 private:
  v1::ListWorldsRequest request_;
  bool more_ = true;
  Value worlds_;
};

}  // namespace nearfield::internal
