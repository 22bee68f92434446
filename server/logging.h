// Sends the whole process's log to standard error, a line for each message.

#pragma once

#include <string>

namespace nearfield::server {

struct LogOptions {
  std::string level = "info";
  std::string format = "text";  // Or "json".
};

// Call once, before any thread starts.
void StartLogging(const LogOptions& options);

}  // namespace nearfield::server
