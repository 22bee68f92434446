#include "client/cpp/src/connection/loopback.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace nearfield::internal {
namespace {

// Of a list, the first.
std::string HostOf(absl::string_view address) {
  if (absl::ConsumePrefix(&address, "dns://")) address.remove_prefix(address.find('/') + 1);
  for (const char* scheme : {"dns:", "ipv4:", "ipv6:"}) absl::ConsumePrefix(&address, scheme);
  const char* ends = absl::ConsumePrefix(&address, "[") ? "]" : ":,";
  return absl::AsciiStrToLower(
      absl::StripSuffix(address.substr(0, address.find_first_of(ends)), "."));
}

}  // namespace

bool IsLoopback(const std::string& address) {
  if (address.starts_with("unix:") || address.starts_with("unix-abstract:")) return true;
  const std::string host = HostOf(address);
  in6_addr ip{};
  const std::string as_ipv6 = absl::StrContains(host, ':') ? host : "::ffff:" + host;
  if (inet_pton(AF_INET6, as_ipv6.c_str(), &ip) != 1) {
    return host == "localhost" || host.ends_with(".localhost");
  }
  if (!IN6_IS_ADDR_V4MAPPED(&ip)) return IN6_IS_ADDR_LOOPBACK(&ip) || IN6_IS_ADDR_UNSPECIFIED(&ip);
  // 0.0.0.0 leads here too, and the rest of its network leads nowhere.
  const int network = ip.s6_addr[12];
  return network == IN_LOOPBACKNET || network == 0;
}

}  // namespace nearfield::internal
