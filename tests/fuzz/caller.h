// Makes calls on a real host through calls.h, in place of gRPC, and checks whatever comes back.
//
//   Caller caller;
//   caller.Take(step);
//   caller.EndAll();
//
// A step is a byte that picks one of Calls(), a byte that picks a stream and an Action, and the
// bytes of a request. Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "server/calls/calls.h"

namespace nearfield::fuzz {

struct Call {
  using Answer = server::MessageOr (*)(const server::Context&, server::Parse);
  using OpenReply = server::ReplyOr (*)(const server::Context&, server::Parse);
  using OpenSession = server::SessionOr (*)(const server::Context&, server::Parse,
                                            std::shared_ptr<server::Peer>);

  std::string_view name;
  const server::Message& request;  // An empty one.
  std::variant<Answer, OpenReply, OpenSession> handler;
};

std::span<const Call> Calls();

inline const Call& CallOf(std::string_view step) {
  return Calls()[static_cast<uint8_t>(step[0]) % Calls().size()];
}

inline constexpr size_t kStepHeaderBytes = 2;

// What a step does to a long-lived stream. Only kSend uses the request.
enum class Action { kSend, kHalfClose, kCancel, kToggleReading };

// Each call has four streams.
constexpr char Control(int stream, Action action) {
  return static_cast<char>(stream + 4 * static_cast<int>(action));
}

// An input cannot know a generation, so this one stands for the latest that its stream was given.
inline constexpr uint64_t kLatestGeneration = 1;

class Caller {
 public:
  Caller();
  ~Caller();

  void Take(std::string_view step);

  // Cancels every call and drops every world, after which no memory may still be charged.
  void EndAll();

 private:
  struct State;

  const std::unique_ptr<State> state_;
};

}  // namespace nearfield::fuzz
