// Turns SIGINT and SIGTERM into a stop request, for a command that has something to finish first. A
// further signal, a second or more later, ends the program at once.
//
//   Interrupt interrupt;
//   while (SleepUnlessStopped(absl::Seconds(1), interrupt.token())) Work();
//
// A program makes only one. Its handlers outlive it, so that a signal cannot spoil the exit code of
// work that is done. Callbacks of the token run on a thread of its own.

#pragma once

#include <stop_token>
#include <thread>

#include "absl/time/time.h"

namespace nearfield::cli {

class Interrupt {
 public:
  Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread waiter_;
};

// False if a stop was requested. Thread-safe.
bool SleepUnlessStopped(absl::Duration time, const std::stop_token& stop);

}  // namespace nearfield::cli
