#include "server/rpc/route.h"

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/wire_format_lite.h"
#include "grpcpp/support/proto_buffer_reader.h"
#include "server/host/clock.h"
#include "server/host/node.h"
#include "server/rpc/forwarder.h"
#include "server/rpc/relay.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

constexpr absl::Duration kMostWait = absl::Seconds(5);
// For two nodes that disagree about a holder to catch up.
constexpr absl::Duration kAfterRedirect = absl::Milliseconds(5);

// Field 1, of which the last counts, as it does for the parser. The others are skipped whole.
absl::StatusOr<std::string> WorldOf(const Bytes& request) {
  using Wire = google::protobuf::internal::WireFormatLite;
  constexpr uint32_t kWorldTag = 1 << 3 | Wire::WIRETYPE_LENGTH_DELIMITED;
  // It is only read.
  grpc::ProtoBufferReader reader(const_cast<Bytes*>(&request));
  google::protobuf::io::CodedInputStream input(&reader);
  std::string world;
  bool valid = reader.status().ok();
  for (uint32_t tag = 0; valid && (tag = input.ReadTag()) != 0;) {
    valid = tag == kWorldTag ? Wire::ReadBytes(&input, &world) : Wire::SkipField(&input, tag);
  }
  if (!valid || !input.ConsumedEntireMessage()) {
    return Invalid("the request is not a valid protocol buffer");
  }
  if (google::protobuf::internal::IsStructurallyValidUTF8(world)) return world;
  return Invalid("the world's name is not UTF-8");
}

// Carries a call until it is served here, or has ended. The line's mutex guards it.
class Detour : public Carrier, public std::enable_shared_from_this<Detour> {
 public:
  Detour(Line& line, Ticket ticket, Handler handler)
      : line_(line.shared_from_this()),
        ticket_(std::move(ticket)),
        handler_(std::move(handler)),
        router_(ticket_.door().node->router()),
        direct_(ticket_.call().client_metadata().contains(kDirectHeader)) {}

  void Begin(const Bytes* request) {
    const std::lock_guard lock(line_->mutex());
    line_->Attach(shared_from_this());
    if (request == nullptr) return line_->Read(first_);
    first_ = *request;
    Admit();
  }

 private:
  void OnReadDone(bool ok) override {
    const auto alive = shared_from_this();
    const std::lock_guard lock(line_->mutex());
    if (over_) return;
    ok ? Admit() : End(absl::OkStatus());
  }

  void OnCancel() override {
    if (!over_) End(absl::CancelledError());
  }

  void Admit() {
    absl::StatusOr<std::string> world = WorldOf(first_);
    absl::Status status = ticket_.Admit(world, first_.Length());
    if (status.ok()) status = CheckName("world", *world);
    if (!status.ok()) return End(status);
    world_ = *std::move(world);
    deadline_ = Now() + kMostWait;
    std::optional<absl::StatusOr<Holder>> holder = router_.Find(world_);
    holder ? GoTo(*std::move(holder)) : Wait(absl::ZeroDuration());
  }

  void Wait(absl::Duration at_least) {
    auto resume = [self = shared_from_this()](absl::StatusOr<Holder> holder) {
      const std::lock_guard lock(self->line_->mutex());
      if (!self->over_) return self->GoTo(std::move(holder));
      if (holder.ok() && holder->tenure) holder->tenure->Exit();
    };
    const absl::Status waiting = router_.Await({.world = world_,
                                                .creates = ticket_.method().name == "CreateWorld",
                                                .not_before = Now() + at_least,
                                                .deadline = deadline_,
                                                .done = std::move(resume)});
    if (!waiting.ok()) End(waiting);
  }

  void GoTo(absl::StatusOr<Holder> holder) {
    if (!holder.ok()) return End(holder.status());
    if (holder->tenure) return ServeHere(std::move(holder->tenure));
    if (direct_) {
      ticket_.call().AddTrailingMetadata(kHolderTrailer, holder->address);
      return End(absl::UnavailableError(
          Text("world ", Quoted(world_), " is held by the node at ", holder->address)));
    }
    if (const absl::Status held = ticket_.HoldRequest(first_.Length()); !held.ok())
      return End(held);
    auto hop = ticket_.door().forwarder->Begin(*holder, ticket_.call(), handler_.long_lived);
    hop->context().AddMetadata(kDirectHeader, "1");
    Relay(*line_, ticket_, std::move(hop), first_, [self = shared_from_this()] {
      self->line_->Attach(self);
      if (Now() < self->deadline_) return self->Wait(kAfterRedirect);
      self->End(absl::UnavailableError(
          Text("the nodes disagree on which holds world ", Quoted(self->world_), "; try again")));
    });
  }

  void ServeHere(std::shared_ptr<Tenure> tenure) {
    over_ = true;
    // A node that forwards a stream sends no more of it until it knows that it has come right.
    if (direct_) line_->SendHeaders();
    ticket_.Bind(std::move(tenure));
    handler_.serve(*line_, std::move(ticket_), &first_);
  }

  void End(const absl::Status& status) {
    over_ = true;
    line_->End(ticket_.End(status));
  }

  const std::shared_ptr<Line> line_;
  Ticket ticket_;
  const Handler handler_;
  Router& router_;
  const bool direct_;
  Bytes first_;
  std::string world_;
  absl::Time deadline_;
  bool over_ = false;
};

}  // namespace

void Route(Line& line, Ticket ticket, const Bytes* request, Handler handler) {
  if (handler.long_lived) {
    if (const absl::Status opened = ticket.OpenStream(); !opened.ok()) {
      return line.End(ticket.End(opened));
    }
  }
  Node* node = ticket.door().node;
  if (node == nullptr) return handler.serve(line, std::move(ticket), request);
  if (request != nullptr) {
    if (auto tenure = node->router().Enter(WorldOf(*request).value_or(""))) {
      ticket.Bind(std::move(tenure));
      return handler.serve(line, std::move(ticket), request);
    }
  }
  std::make_shared<Detour>(line, std::move(ticket), std::move(handler))->Begin(request);
}

}  // namespace nearfield::server
