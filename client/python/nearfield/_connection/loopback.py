"""Whether an address is this machine's own, which a proxy would take for its own instead."""

import ipaddress
import re

# After any of gRPC's schemes, the first host.
_HOST = re.compile(r"(?:dns:(?://[^/]*/)?|ipv[46]:)?(\[[^\]]*\]|[^:,]*)")


def is_loopback(address: str) -> bool:
    if address.startswith(("unix:", "unix-abstract:")):
        return True
    found = _HOST.match(address)
    host = found[1].strip("[]").removesuffix(".").lower() if found else ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_loopback or ip.is_unspecified
