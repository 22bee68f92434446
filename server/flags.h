// The server's command line. Every flag also reads a variable: NEARFIELD_MAX_WORLDS for
// --max-worlds.

#pragma once

#include <string>
#include <variant>

#include "server/host/host.h"
#include "server/logging.h"
#include "server/rpc/server.h"

namespace nearfield::server {

struct Flags {
  std::string data_dir = "nearfield-data";
  bool in_memory = false;
  std::string backup_to;
  std::string address_file;
  LogOptions log;
  MemoryLimits memory = {};
  HostOptions host;
  ServerOptions server;

  // `server.listen` without its port.
  std::string listen_host() const { return server.listen.substr(0, server.listen.rfind(':')); }
  bool listens_on_loopback() const;
};

// The flags, or the code to exit with once help or an error has been printed.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace nearfield::server
