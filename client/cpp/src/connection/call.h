// Runs a call to its end in the background: sends its requests one after another, under one
// deadline, and feeds their responses to an assembler, which makes the result. A request that
// missed its world's holder is sent again, for as long as any node answers.
//
// It sets no timer. Whoever waits for it, asks after it or brings it a response checks the
// deadline.
//
//   Pending<Snapshot> pending = StartCall(connection, Method("Scan"), options, assembler);
//
// An assembler has these members, which are called one at a time:
//
//   using Response = ...;                   // A message type.
//   using Value = ...;                      // What the caller gets.
//   const Message* NextRequest();           // Null once all are answered.
//   absl::Status Add(Response& response);   // May take the response's contents.
//   absl::Status Explain(absl::Status);     // Adds what the server could not know to its error.
//   Result<Value> Finish();
//
// One that splits its work has this too, which takes back the last request if it can make it
// smaller:
//
//   bool Refit(const ServerLimits& limits);
//
// One of a read has this, which changes the last request. A sequence of 0 means no wait:
//
//   void SetAfter(const v1::After& after);

#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/src/connection/backoff.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/writing/awaited_batch.h"
#include "nearfield/call.h"

namespace nearfield::internal {

inline absl::Status Canceled() { return absl::CancelledError("the call was canceled"); }

// In place of a method: the requests go over the client's kept streams of StreamReads.
inline constexpr char kOnReadStream[] = "";

// The part of a call that does not depend on its types. Thread-safe.
class Call : public Stream::Listener,
             public AwaitedBatch::Watcher,
             public std::enable_shared_from_this<Call> {
 public:
  void Start(std::shared_ptr<const Connection> connection, std::string method,
             const CallOptions& options, AwaitedBatch after);

 protected:
  bool WaitUntilDone(absl::Duration timeout);
  absl::Status WaitForStatus();

  // Settles the call's status, unless that is settled, and stops what is under way.
  void Settle(absl::Status status);

 private:
  virtual const Message* NextRequest() = 0;
  virtual Message& response() = 0;
  virtual absl::Status AddResponse() = 0;
  virtual absl::Status Explain(absl::Status error) = 0;
  virtual bool Refit(const ServerLimits& limits) = 0;
  virtual void SetAfter(const v1::After& after) = 0;

  void SendNextRequest();
  void Send(bool on_fresh_stream = false);
  void Expire();
  // Whether the request no longer names the batch that it should wait for.
  bool Outdated() const;
  void OnRead() override;
  void OnDone(absl::Status status) override;
  void OnWriterChanged() override;

  std::shared_ptr<const Connection> connection_;
  std::string method_;
  absl::Time deadline_;
  AwaitedBatch after_;
  const Message* request_ = nullptr;
  bool answered_ = false;  // Part of the answer to `request_` has come.
  bool outdated_ = false;  // It was Outdated by then, so that answer is passed over.
  uint64_t awaited_sequence_ = 0;
  Pursuit pursuit_;

  // Not held while the assembler works, so that asking whether the call is done never waits on it.
  std::mutex mutex_;
  std::condition_variable settled_;
  std::optional<absl::Status> status_;
  // Null between streams.
  std::shared_ptr<Stream> stream_;
  bool awaits_writer_ = false;  // Nothing can be sent until the writer is open.

  // Last, so that it is unregistered before the members that it uses go.
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

template <typename Assembler, typename Value = typename Assembler::Value>
class AssembledCall final : public Call, public Future<Value> {
 public:
  explicit AssembledCall(Assembler assembler) : assembler_(std::move(assembler)) {}

  bool WaitFor(absl::Duration timeout) override { return WaitUntilDone(timeout); }
  void Cancel() override { Settle(Canceled()); }
  Result<Value> Take() override {
    // After an error gRPC's thread may still be in the assembler, but never after success.
    if (absl::Status status = WaitForStatus(); !status.ok()) return status;
    return assembler_.Finish();
  }

 private:
  const Message* NextRequest() override { return assembler_.NextRequest(); }
  Message& response() override { return response_; }
  absl::Status AddResponse() override { return assembler_.Add(response_); }
  absl::Status Explain(absl::Status error) override { return assembler_.Explain(std::move(error)); }
  bool Refit(const ServerLimits& limits) override {
    if constexpr (requires { assembler_.Refit(limits); }) return assembler_.Refit(limits);
    return false;
  }
  void SetAfter([[maybe_unused]] const v1::After& after) override {
    if constexpr (requires { assembler_.SetAfter(after); }) assembler_.SetAfter(after);
  }

  Assembler assembler_;
  typename Assembler::Response response_;
};

template <typename Assembler>
Pending<typename Assembler::Value> StartCall(std::shared_ptr<const Connection> connection,
                                             std::string method, const CallOptions& options,
                                             Assembler assembler, AwaitedBatch after = {}) {
  auto call = std::make_shared<AssembledCall<Assembler>>(std::move(assembler));
  call->Start(std::move(connection), std::move(method), options, std::move(after));
  return Pending<typename Assembler::Value>(std::move(call));
}

// A call that fails before anything is sent.
template <typename T>
Pending<T> FailedCall(const absl::Status& error) {
  struct Failure final : Future<T> {
    bool WaitFor(absl::Duration) override { return true; }
    Result<T> Take() override { return error; }
    void Cancel() override {}

    absl::Status error;
  };
  auto failure = std::make_shared<Failure>();
  failure->error = error;
  return Pending<T>(std::move(failure));
}

}  // namespace nearfield::internal
