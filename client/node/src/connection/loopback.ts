// Whether an address is this machine's own, which a proxy would take for its own instead.

import { BlockList, isIP } from "node:net";
import { hostOf } from "./routes.js";

// Its rules for IPv4 also match those addresses as IPv6 writes them.
const OWN = new BlockList();
OWN.addSubnet("127.0.0.0", 8, "ipv4");
OWN.addAddress("0.0.0.0", "ipv4");
OWN.addRange("::", "::1", "ipv6");

export function isLoopback(address: string): boolean {
  const host = hostOf(address);
  if (isIP(host) === 0) return /(^|\.)localhost\.?$/i.test(host);
  return OWN.check(host, isIP(host) === 4 ? "ipv4" : "ipv6");
}
