#include "client/cpp/src/connection/read_streams.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>

#include "client/cpp/src/decode.h"
#include "nearfield/v1/reads.pb.h"

namespace nearfield::internal {
namespace {

constexpr size_t kMostIdleStreams = 16;

}  // namespace

// Once it has been written to, a read is always under way on its wire, so that it sees the server
// end it while it is idle. Starting the read with the next request would also be slower.
class ReadStreams::ReadStream final : public Stream,
                                      public Stream::Listener,
                                      public std::enable_shared_from_this<ReadStream> {
 public:
  ReadStream(std::weak_ptr<ReadStreams> home, std::string world,
             std::shared_ptr<Stream::Listener> borrower)
      : home_(std::move(home)), world_(std::move(world)), borrower_(std::move(borrower)) {}

  const std::string& world() const { return world_; }

  void Connect(const Connection& connection) {
    wire_ = connection.Open(Method("StreamReads"), absl::InfiniteFuture(), shared_from_this());
  }

  // False if it has ended.
  bool LendAgain(const std::shared_ptr<Stream::Listener>& borrower) {
    const std::lock_guard lock(mutex_);
    if (ended_) return false;
    borrower_ = borrower;
    kept_ = true;
    answered_ = false;
    return true;
  }

  void Close() { Cancel(absl::CancelledError("the stream of reads was closed")); }

  void Write(const Message& message) override { WriteLast(message); }

  // The request leaves with the first Read, when its answer has somewhere to go.
  void WriteLast(const Message& message) override {
    const std::lock_guard lock(mutex_);
    if (!ended_) request_ = static_cast<const v1::StreamReadsRequest*>(&message);
  }

  void Read(Message& message) override {
    const std::lock_guard lock(mutex_);
    destination_ = static_cast<v1::StreamReadsResponse*>(&message);
    SendRequest();
  }

  void Cancel(absl::Status reason) override { wire_->Cancel(std::move(reason)); }
  absl::Status NoteTimeout() override { return wire_->NoteTimeout(); }
  bool on_course() const override { return wire_->on_course(); }

  Miss miss() const override {
    const std::lock_guard lock(mutex_);
    if (answered_) return Miss::kNone;
    return kept_ ? Miss::kStale : wire_->miss();
  }

  void Release() override {
    const std::shared_ptr<ReadStreams> home = home_.lock();
    home != nullptr ? home->Keep(shared_from_this()) : Close();
  }

 private:
  // Requires `mutex_`. An answer can overtake the news that its request was written, so the next
  // request may have to wait for that.
  void SendRequest() {
    if (request_ == nullptr || destination_ == nullptr || writing_) return;
    writing_ = true;
    reads_left_ = request_->reads_size();
    wire_->Write(*std::exchange(request_, nullptr));
    if (!kept_) wire_->Read(response_);
  }

  void OnWritten() override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    SendRequest();
  }

  void OnRead() override {
    std::unique_lock lock(mutex_);
    if (reads_left_ <= 0) return Cancel(Malformed("it was not asked for"));
    for (const v1::ReadChunk& chunk : response_.chunks()) reads_left_ -= chunk.last() ? 1 : 0;
    const bool finished = reads_left_ <= 0;
    const std::shared_ptr<Stream::Listener> borrower = finished ? std::move(borrower_) : borrower_;
    answered_ = true;
    destination_->Swap(&response_);
    lock.unlock();

    borrower->OnRead();
    if (finished) {
      lock.lock();
      destination_ = nullptr;
      lock.unlock();
      borrower->OnDone(absl::OkStatus());
    }
    wire_->Read(response_);
  }

  void OnDone(absl::Status status) override {
    std::unique_lock lock(mutex_);
    ended_ = true;
    request_ = nullptr;
    const std::shared_ptr<Stream::Listener> borrower = std::move(borrower_);
    lock.unlock();
    if (borrower != nullptr) {
      borrower->OnDone(status.ok() ? Malformed("it is cut short") : std::move(status));
    } else if (const std::shared_ptr<ReadStreams> home = home_.lock()) {
      home->Forget(*this);
    }
  }

  const std::weak_ptr<ReadStreams> home_;
  const std::string world_;
  // Constant after Connect.
  std::shared_ptr<Stream> wire_;
  // Belongs to the read that is under way.
  v1::StreamReadsResponse response_;

  mutable std::mutex mutex_;
  bool kept_ = false;  // It had an earlier borrower.
  bool writing_ = false;
  bool ended_ = false;
  // These are the borrower's.
  std::shared_ptr<Stream::Listener> borrower_;
  const v1::StreamReadsRequest* request_ = nullptr;  // Until it is sent.
  v1::StreamReadsResponse* destination_ = nullptr;
  int reads_left_ = 0;
  bool answered_ = false;
};

ReadStreams::~ReadStreams() {
  for (const std::shared_ptr<ReadStream>& stream : idle_) stream->Close();
}

std::shared_ptr<Stream> ReadStreams::TakeIdle(const std::string& world,
                                              const std::shared_ptr<Stream::Listener>& listener) {
  while (std::shared_ptr<ReadStream> stream = Pop(world)) {
    if (stream->on_course() && stream->LendAgain(listener)) return stream;
    stream->Close();
  }
  return nullptr;
}

std::shared_ptr<Stream> ReadStreams::Open(const Connection& connection, const std::string& world,
                                          std::shared_ptr<Stream::Listener> listener) {
  auto stream = std::make_shared<ReadStream>(weak_from_this(), world, std::move(listener));
  stream->Connect(connection);
  return stream;
}

std::shared_ptr<ReadStreams::ReadStream> ReadStreams::Pop(const std::string& world) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                  [&](const auto& stream) { return stream->world() == world; });
  if (found == idle_.rend()) return nullptr;
  std::shared_ptr<ReadStream> stream = std::move(*found);
  idle_.erase(std::next(found).base());
  return stream;
}

void ReadStreams::Keep(std::shared_ptr<ReadStream> stream) {
  std::unique_lock lock(mutex_);
  idle_.push_back(std::move(stream));
  if (idle_.size() <= kMostIdleStreams) return;
  const std::shared_ptr<ReadStream> oldest = std::move(idle_.front());
  idle_.erase(idle_.begin());
  lock.unlock();
  oldest->Close();
}

void ReadStreams::Forget(const ReadStream& stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [&](const auto& other) { return other.get() == &stream; });
}

}  // namespace nearfield::internal
