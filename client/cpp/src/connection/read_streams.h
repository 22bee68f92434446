// A client's streams of StreamReads, which are kept between calls, since a message on an open
// stream costs far less than a call. To whoever has borrowed one, it looks like a call of its own:
//
//   std::shared_ptr<Stream> stream = read_streams.TakeIdle("arena", listener);
//   stream->WriteLast(request);  // Not copied: it must stay as it is until OnDone.
//   stream->Read(response);      // OnRead() for each, and OnDone() with OK after the last chunk.
//   stream->Release();
//
// It has no deadline, and Cancel or any error ends it for good. Thread-safe.

#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/cpp/src/connection/connection.h"

namespace nearfield::internal {

class ReadStreams : public std::enable_shared_from_this<ReadStreams> {
 public:
  // Ends the idle streams without waiting.
  ~ReadStreams();

  // Null if there is none.
  std::shared_ptr<Stream> TakeIdle(const std::string& world,
                                   const std::shared_ptr<Stream::Listener>& listener);
  std::shared_ptr<Stream> Open(const Connection& connection, const std::string& world,
                               std::shared_ptr<Stream::Listener> listener);

 private:
  class ReadStream;

  // The one of `world` that was used last, or null.
  std::shared_ptr<ReadStream> Pop(const std::string& world);
  void Keep(std::shared_ptr<ReadStream> stream);
  void Forget(const ReadStream& stream);

  std::mutex mutex_;
  // The least recently used comes first.
  std::vector<std::shared_ptr<ReadStream>> idle_;
};

}  // namespace nearfield::internal
