// A gRPC server that takes Nearfield's messages and does no work, which is as fast as any could be.
//
//   noop-server MATCHES
//
// It prints its address, acks every batch, and answers each circle with about MATCHES ids.

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <cmath>
#include <cstddef>
#include <iostream>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "nearfield/v1/service.grpc.pb.h"
#include "server/host/allocator.h"
#include "server/limits/limits.h"

namespace nearfield::bench {
namespace {

constexpr uint64_t kIncarnation = 1;

class Acks final
    : public grpc::ServerBidiReactor<v1::StreamUpdatesRequest, v1::StreamUpdatesResponse> {
 public:
  Acks() { StartRead(&request_); }

  void OnReadDone(bool ok) override {
    if (!ok || request_.close()) return Finish(grpc::Status::OK);
    ack_.set_incarnation(kIncarnation);
    ack_.clear_opened();
    if (request_.has_writer()) ack_.mutable_opened()->set_generation(1);
    if (request_.sequence() != 0) {
      ack_.set_received(request_.sequence());
      ack_.set_applied(request_.sequence());
      ack_.set_stored(request_.sequence());
    }
    StartWrite(&ack_);
  }

  void OnWriteDone(bool ok) override { ok ? StartRead(&request_) : Finish(grpc::Status::OK); }
  void OnDone() override { delete this; }

 private:
  v1::StreamUpdatesRequest request_;
  v1::StreamUpdatesResponse ack_;
};

// In chunks of the real server's size.
class Answers final
    : public grpc::ServerBidiReactor<v1::StreamReadsRequest, v1::StreamReadsResponse> {
 public:
  explicit Answers(double matches) : matches_(matches) { StartRead(&request_); }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::OK);
    queries_ = request_.reads(0).query().circles().x_size();
    next_ = 0;
    SendNext();
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    next_ < queries_ ? SendNext() : StartRead(&request_);
  }

  void OnDone() override { delete this; }

 private:
  long RowsBefore(size_t query) const { return std::lround(query * matches_); }

  void SendNext() {
    response_.Clear();
    v1::ReadChunk& chunk = *response_.add_chunks();
    v1::QueryResponse& answer = *chunk.mutable_query();
    answer.set_incarnation(kIncarnation);
    answer.set_first_query(next_);
    size_t rows = 0;
    for (; next_ < queries_ && rows * sizeof(uint64_t) < server::kEnoughInChunk; ++next_) {
      const long count = RowsBefore(next_ + 1) - RowsBefore(next_);
      answer.add_counts(count);
      rows += count;
    }
    answer.mutable_entities()->mutable_ids()->Resize(rows, 0);
    chunk.set_last(next_ == queries_);
    StartWrite(&response_);
  }

  const double matches_;
  size_t queries_ = 0;
  size_t next_ = 0;
  v1::StreamReadsRequest request_;
  v1::StreamReadsResponse response_;
};

using Generated = v1::NearfieldService;

class NoopService final : public Generated::WithCallbackMethod_StreamUpdates<
                              Generated::WithCallbackMethod_StreamReads<Generated::Service>> {
 public:
  explicit NoopService(double matches) : matches_(matches) {}

  Acks* StreamUpdates(grpc::CallbackServerContext* /*context*/) override { return new Acks(); }

  Answers* StreamReads(grpc::CallbackServerContext* /*context*/) override {
    return new Answers(matches_);
  }

 private:
  const double matches_;
};

}  // namespace
}  // namespace nearfield::bench

int main(int argc, char** argv) {
  double matches = 0;
  if (argc != 2 || !absl::SimpleAtod(argv[1], &matches) || !(matches >= 0 && matches <= 1e8)) {
    std::cerr << "usage: noop-server MATCHES\n";
    return 2;
  }
  // As the real server does.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  nearfield::server::TuneMalloc();

  nearfield::bench::NoopService service(matches);
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return 1;
  std::cout << "127.0.0.1:" << port << std::endl;
  server->Wait();
}
