"""Fails an include that points the wrong way, and anything stray at the top level.

Usage, from the top of the project: layers.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP_LEVEL = {"CMakeLists.txt", "README.md", "client", "docker", "docs", "proto", "run", "server",
             "tests"}

# A part of server/ may include itself and the parts with lower numbers. The parts are its folders,
# and "main" for the files beside them.
LAYERS = {"index": 0, "world": 1, "cluster": 2, "store": 2, "views": 2, "host": 3, "rpc": 4,
          "main": 5}
MAY_USE_WIRE = {"cluster", "rpc", "main"}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
WIRE_HEADER = re.compile(r"(grpc|grpcpp|grpc\+\+|google/protobuf)/.*|.*\.pb\.h")


def part_of(server_file: Path) -> str:
    return server_file.parts[1] if len(server_file.parts) > 2 else "main"


def include_fault(file: Path, header: Path) -> str | None:
    """Says why `file` may not include `header`, if it may not."""
    if ".." in header.parts or header.is_absolute():
        return "name headers from the top of the project"
    top, other_top = file.parts[0], header.parts[0]
    if top == "tests":
        return None
    if other_top in {"client", "server", "tests"} and other_top != top:
        return f"{top} may not include {other_top}"
    if top != "server":
        return None
    part = part_of(file)
    if WIRE_HEADER.fullmatch(str(header)) and part not in MAY_USE_WIRE:
        return f"protobuf and gRPC belong only in {', '.join(sorted(MAY_USE_WIRE))}"
    if other_top == "server":
        other = part_of(header)
        if other != part and LAYERS.get(other, sys.maxsize) >= LAYERS[part]:
            return f"{other} is not below {part}"
    return None


def faults(file: Path) -> Iterator[str]:
    top = file.parts[0]
    if top not in TOP_LEVEL and not top.startswith("."):
        yield f"{file}: the top level holds only {', '.join(sorted(TOP_LEVEL))} and dotfiles"
    if file.suffix not in {".cc", ".h"}:
        return
    if top == "server" and part_of(file) not in LAYERS:
        yield f"{file}: is in none of the server's layers ({', '.join(LAYERS)})"
        return
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if (include := INCLUDE.match(line)) and (fault := include_fault(file, Path(include[1]))):
            yield f"{file}:{number}: includes {include[1]}, but {fault}"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
