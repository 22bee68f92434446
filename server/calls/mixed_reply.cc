// One request of StreamReads: several replies in a row, whose small chunks share messages.

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "nearfield/v1/reads.pb.h"
#include "server/calls/calls.h"
#include "server/calls/read_reply.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr int kMostReads = 1000;
// About what a reply takes before it has found anything.
constexpr size_t kReplyBytes = size_t{4} << 10;

struct Part {
  std::unique_ptr<Reply> reply;
  bool is_query;
};

class MixedReply : public Reply {
 public:
  MixedReply(WorldUse use, std::vector<Part> parts)
      : Reply(std::move(use)), parts_(std::move(parts)) {}

  absl::StatusOr<Progress> Advance(WorkBudget& budget) override {
    if (std::exchange(sent_, false)) {
      response_.Clear();
      bytes_ = 0;
    }
    while (next_ < parts_.size()) {
      Reply& reply = *parts_[next_].reply;
      if (!made_) {
        if (budget.spent()) return Progress::kWorking;
        absl::StatusOr<Progress> progress = reply.Advance(budget);
        if (!progress.ok() || *progress == Progress::kWorking) return progress;
        if (*progress == Progress::kWaiting) return bytes_ == 0 ? *progress : Send();
        made_ = *progress;
      }
      constexpr size_t kFramingBytes = 16;
      const size_t bytes = reply.message().ByteSizeLong() + kFramingBytes;
      if (bytes_ > 0 && bytes_ + bytes > kMostInChunk) return Send();
      bytes_ += bytes;
      TakeChunk();
      if (next_ < parts_.size() && bytes_ >= kEnoughInChunk) return Send();
    }
    return Progress::kLastMessage;
  }

  Message& message() override { return response_; }

  absl::Status status() const override {
    absl::Status status;
    for (size_t part = next_; part < parts_.size(); ++part)
      status.Update(parts_[part].reply->status());
    return status;
  }

  bool awaits_batch() const override { return parts_[next_].reply->awaits_batch(); }

 private:
  Progress Send() {
    sent_ = true;
    return Progress::kMessage;
  }

  void TakeChunk() {
    Part& part = parts_[next_];
    v1::ReadChunk& chunk = *response_.add_chunks();
    if (part.is_query) {
      chunk.mutable_query()->Swap(static_cast<v1::QueryResponse*>(&part.reply->message()));
    } else {
      chunk.mutable_get()->Swap(static_cast<v1::GetResponse*>(&part.reply->message()));
    }
    if (std::exchange(made_, std::nullopt) != Progress::kLastMessage) return;
    chunk.set_last(true);
    part.reply.reset();
    ++next_;
  }

  std::vector<Part> parts_;
  size_t next_ = 0;
  std::optional<Progress> made_;  // That part has a chunk ready.
  v1::StreamReadsResponse response_;
  size_t bytes_ = 0;
  bool sent_ = false;
};

ReplyOr OpenPart(const Context& context, WorldUse use, v1::Read& read) {
  if (read.has_query()) {
    return ReplyTo(context, std::move(use), std::unique_ptr<v1::QueryRequest>(read.release_query()),
                   /*unary=*/false);
  }
  if (!read.has_get()) return Invalid("it is of no kind that this server knows");
  return ReplyTo(std::move(use), std::unique_ptr<v1::GetRequest>(read.release_get()),
                 /*unary=*/false);
}

}  // namespace

ReplyOr OpenReads(const Context& context, Parse parse) {
  v1::StreamReadsRequest request;
  NEARFIELD_TRY(parse(request));
  absl::StatusOr<WorldUse> use = context.host.Use(request.world());
  NEARFIELD_TRY(use.status());
  const int count = request.reads_size();
  if (count == 0 || count > kMostReads)
    return Invalid("the request has ", count, " reads, but must have from 1 to ", kMostReads);
  Charge& charge = context.request_charge;
  NEARFIELD_TRY(charge.Resize(charge.bytes() + (count - 1) * kReplyBytes));
  std::vector<Part> parts;
  parts.reserve(count);
  for (v1::Read& read : *request.mutable_reads()) {
    const bool is_query = read.has_query();
    ReplyOr reply = OpenPart(context, WorldUse(use->hosted()), read);
    if (!reply.ok()) {
      if (count == 1) return reply;
      return absl::Status(reply.status().code(),
                          Text("read ", parts.size(), ": ", reply.status().message()));
    }
    parts.push_back({*std::move(reply), is_query});
  }
  return std::make_unique<MixedReply>(*std::move(use), std::move(parts));
}

}  // namespace nearfield::server
