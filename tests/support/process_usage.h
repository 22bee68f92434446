// What a running process uses, as Linux reports it.
//
//   const size_t before = UsageOf(server.pid()).resident_bytes;
//
// A process that cannot be read throws std::runtime_error. Thread-safe.

#pragma once

#include <sys/types.h>

#include <cstddef>

namespace nearfield::test {

struct ProcessUsage {
  size_t resident_bytes = 0;
  size_t threads = 0;
  double cpu_seconds = 0;
};

ProcessUsage UsageOf(pid_t pid);

size_t OpenSockets(pid_t pid);

// Raises this process's limit on open files as far as it goes, and returns it.
size_t RaiseFileLimit();

}  // namespace nearfield::test
