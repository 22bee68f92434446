"""Fails an include that points the wrong way, a crowded folder, and anything stray at the top.

Usage, from the top of the project: layers.py FILE...
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

TOP_LEVEL = {"CMakeLists.txt", "README.md", "client", "docker", "docs", "proto", "run", "server",
             "tests"}

# A part of server/ may include itself and the parts in earlier rows. The parts are its folders,
# and "main" for the files beside them.
ROWS = ["geometry", "index", "limits", "columns", "history", "entities", "search", "pairs watch",
        "writers", "world", "cluster store views", "host", "node", "access", "wire", "calls",
        "grpc", "main"]
LAYERS = {part: number for number, row in enumerate(ROWS) for part in row.split()}
MAY_USE_WIRE = {"access", "calls", "cluster", "grpc", "main", "wire"}

MOST_FILES_IN_FOLDER = 28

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


def crowded_folders(files: list[Path]) -> Iterator[str]:
    counts = Counter(file.parent for file in files if file.parts[0] in {"client", "server"})
    for folder, count in sorted(counts.items()):
        if count > MOST_FILES_IN_FOLDER:
            yield f"{folder}: has {count} files, which is more than one job takes; split it"


def main() -> int:
    files = [Path(name) for name in sys.argv[1:]]
    found = [fault for file in files for fault in faults(file)] + list(crowded_folders(files))
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
