// The assembler (see call.h) of a call on a read stream. It packs batches of queries or of ids into
// as few requests as the server's limits allow, and gives each batch its chunks.
//
//   ReadsAssembler<QueryBatchAssembler, std::vector<Answers>> all("arena", limits, batches);
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/src/connection/wire_sizes.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/reading/assemblers.h"
#include "nearfield/v1/reads.pb.h"

namespace nearfield::internal {

// `ValueType` is that of the one batch, or a vector of that of each.
template <typename BatchAssembler, typename ValueType = typename BatchAssembler::Value>
class ReadsAssembler {
 public:
  using Response = v1::StreamReadsResponse;
  using Value = ValueType;

  ReadsAssembler(const std::string& world, const ServerLimits& limits,
                 std::vector<BatchAssembler> batches)
      : limits_(limits), batches_(std::move(batches)) {
    request_.set_world(world);
  }

  const Message* NextRequest() {
    if (next_ == batches_.size()) return nullptr;
    request_.clear_reads();
    RoomForReads room = {RoomForRows(limits_), limits_.max_queries};
    first_ = next_;
    for (size_t i = first_; i < batches_.size() && i - first_ < kMostReads; ++i) {
      if (!batches_[i].AddPart(room, request_)) break;
    }
    reads_left_ = request_.reads_size();
    load_ = reads_left_ + limits_.max_queries - room.rows;
    return &request_;
  }

  bool Refit(const ServerLimits& limits) {
    const size_t refused = load_;
    limits_ = limits;
    NextRequest();
    return load_ < refused;
  }

  void SetAfter(const v1::After& after) {
    for (v1::Read& read : *request_.mutable_reads()) {
      read.has_get() ? EncodeAfter(after, *read.mutable_get())
                     : EncodeAfter(after, *read.mutable_query());
    }
  }

  absl::Status Add(const Response& response) {
    for (const v1::ReadChunk& chunk : response.chunks()) {
      if (reads_left_ == 0) return Malformed("it answers more than was asked");
      if (absl::Status status = AddChunk(chunk, batches_[next_]); !status.ok()) return status;
      if (!chunk.last()) continue;
      --reads_left_;
      if (batches_[next_].EndPart()) ++next_;
    }
    return absl::OkStatus();
  }

  absl::Status Explain(absl::Status error) const {
    if (next_ < batches_.size()) error = batches_[next_].Explain(std::move(error));
    if (!absl::IsInvalidArgument(error) || first_ == 0) return error;
    return absl::InvalidArgumentError(
        absl::StrCat(error.message(), " (counting from batch ", first_, ")"));
  }

  absl::StatusOr<Value> Finish() {
    if constexpr (std::is_same_v<Value, typename BatchAssembler::Value>) {
      return batches_.front().Finish();
    } else {
      Value all;
      all.reserve(batches_.size());
      for (BatchAssembler& batch : batches_) {
        auto one = batch.Finish();
        if (!one.ok()) return one.status();
        all.push_back(*std::move(one));
      }
      return all;
    }
  }

 private:
  static constexpr size_t kMostReads = 1000;

  static absl::Status AddChunk(const v1::ReadChunk& chunk, QueryBatchAssembler& batch) {
    return chunk.has_query() ? batch.Add(chunk.query()) : Malformed("it is not that of a query");
  }
  static absl::Status AddChunk(const v1::ReadChunk& chunk, GetAssembler& batch) {
    return chunk.has_get() ? batch.Add(chunk.get()) : Malformed("it is not that of a get");
  }

  ServerLimits limits_;
  std::vector<BatchAssembler> batches_;
  // The first batch that is not wholly answered.
  size_t next_ = 0;

  v1::StreamReadsRequest request_;
  // Of the request: its first batch, its reads that are not answered, and its reads and rows.
  size_t first_ = 0;
  size_t reads_left_ = 0;
  size_t load_ = 0;
};

}  // namespace nearfield::internal
