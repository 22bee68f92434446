// The server's end of one call, of any shape. gRPC wants a reactor at once, but in a cluster it may
// be a while before it is known what is to carry the call, so the two are kept apart.
//
//   auto* line = DuplexLine::Open();
//   line->Attach(std::make_shared<Echo>(*line));
//   return line;
//
// As with any reactor, there may be one read and one write under way, and it is finished once. It
// owns itself and its carrier until the call is done.

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "google/protobuf/message_lite.h"
#include "grpcpp/support/byte_buffer.h"
#include "grpcpp/support/server_callback.h"

namespace nearfield::server {

using Bytes = grpc::ByteBuffer;

inline Bytes Serialize(const google::protobuf::MessageLite& message) {
  grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

// Gets a line's reactions. gRPC runs none from within a call that is made on the line.
class Carrier {
 public:
  virtual ~Carrier() = default;

  virtual void OnReadDone(bool /*ok*/) {}
  virtual void OnWriteDone(bool /*ok*/) {}
  // With the line's mutex held.
  virtual void OnCancel() {}
  virtual void OnDone() {}
};

class Line : public std::enable_shared_from_this<Line> {
 public:
  enum class Shape { kUnary, kChunks, kDuplex };

  virtual ~Line() = default;

  Shape shape() const { return shape_; }

  // Holds off OnCancel and OnDone. Once gRPC has the line, Attach needs it.
  std::mutex& mutex() { return mutex_; }

  // With no read or write under way.
  void Attach(std::shared_ptr<Carrier> carrier) { carrier_ = std::move(carrier); }

  // These three do nothing on a line of a shape that has no use for them.
  virtual void SendHeaders() {}
  virtual void Read(Bytes& /*message*/) {}
  virtual void Write(const Bytes& /*message*/) {}

  virtual void End(const grpc::Status& status) = 0;
  // Takes a last message and sends it first, unless `status` is an error.
  virtual void EndWith(Bytes& message, const grpc::Status& status) = 0;

 private:
  template <typename Reactor>
  friend class LineOf;

  explicit Line(Shape shape) : shape_(shape) {}

  const Shape shape_;
  std::shared_ptr<Line> self_;
  std::mutex mutex_;
  std::shared_ptr<Carrier> carrier_;
};

template <typename Reactor>
class LineOf : public Line, public Reactor {
 public:
  void End(const grpc::Status& status) final { this->Finish(status); }

 protected:
  explicit LineOf(Shape shape) : Line(shape) {}

  template <typename Derived>
  static Derived* Own(const std::shared_ptr<Derived>& line) {
    line->self_ = line;
    return line.get();
  }

  Carrier& carrier() const { return *carrier_; }

 private:
  void OnCancel() final {
    const std::lock_guard lock(mutex_);
    if (carrier_) carrier_->OnCancel();
  }

  void OnDone() final {
    const std::shared_ptr<Line> last = std::move(self_);
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Carrier> done = std::move(carrier_);
    lock.unlock();
    if (done) done->OnDone();
  }
};

class UnaryLine final : public LineOf<grpc::ServerUnaryReactor> {
 public:
  static UnaryLine* Open(Bytes* response) { return Own(std::make_shared<UnaryLine>(response)); }
  explicit UnaryLine(Bytes* response) : LineOf(Shape::kUnary), response_(response) {}

  void EndWith(Bytes& message, const grpc::Status& status) override {
    response_->Swap(&message);
    Finish(status);
  }

 private:
  Bytes* const response_;
};

template <typename Reactor>
class WritingLine : public LineOf<Reactor> {
 public:
  void Write(const Bytes& message) final { this->StartWrite(&message); }

  void EndWith(Bytes& message, const grpc::Status& status) final {
    if (!status.ok()) return this->Finish(status);
    last_.Swap(&message);
    this->StartWriteAndFinish(&last_, {}, status);
  }

 protected:
  using LineOf<Reactor>::LineOf;

 private:
  void OnWriteDone(bool ok) final { this->carrier().OnWriteDone(ok); }

  Bytes last_;
};

class ChunksLine final : public WritingLine<grpc::ServerWriteReactor<Bytes>> {
 public:
  static ChunksLine* Open() { return Own(std::make_shared<ChunksLine>()); }
  ChunksLine() : WritingLine(Shape::kChunks) {}
};

class DuplexLine final : public WritingLine<grpc::ServerBidiReactor<Bytes, Bytes>> {
 public:
  static DuplexLine* Open() { return Own(std::make_shared<DuplexLine>()); }
  DuplexLine() : WritingLine(Shape::kDuplex) {}

  void SendHeaders() override { StartSendInitialMetadata(); }
  void Read(Bytes& message) override { StartRead(&message); }

 private:
  void OnReadDone(bool ok) override { carrier().OnReadDone(ok); }
};

}  // namespace nearfield::server
