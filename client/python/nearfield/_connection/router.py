"""Which node a call goes to.

That is its world's holder, once a node has said which that is, and otherwise one of those that the
caller listed, until that one fails. Not thread-safe.
"""

import re
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import grpc

from .._errors import InvalidArgumentError

# Worlds come and go unseen, and forgetting a holder costs only one redirect.
_MOST_HOLDERS = 100_000
# HOST:PORT, or a target with one of gRPC's schemes.
_ADDRESS = re.compile(r"(\[[^\s\]]+\]|[^\s:/]+):\d{1,5}|(dns|ipv4|ipv6|unix|unix-abstract):.+")


def split_addresses(given: str | Iterable[str]) -> list[str]:
    addresses: list[str] = []
    for part in [given] if isinstance(given, str) or not isinstance(given, Iterable) else given:
        if not isinstance(part, str):
            raise InvalidArgumentError(f"each address must be HOST:PORT, but got {part!r:.140}")
        # These are gRPC's own lists, of the addresses of one server.
        pieces = [part] if part.startswith(("ipv4:", "ipv6:")) else part.split(",")
        addresses += filter(None, map(str.strip, pieces))
    for address in addresses:
        if not _ADDRESS.fullmatch(address):
            raise InvalidArgumentError(f"each address must be HOST:PORT, but got {address!r:.140}")
    if not addresses:
        raise InvalidArgumentError("no address was given; give at least one HOST:PORT")
    return addresses


@dataclass(eq=False)
class Node:
    address: str
    # None until it is needed, and after it has failed.
    channel: grpc.Channel | None = None


class Router:
    def __init__(self, addresses: Iterable[str], dial: Callable[[str], grpc.Channel]) -> None:
        self._dial = dial
        # A node that is not listed is let go with the last of its worlds.
        self._nodes: weakref.WeakValueDictionary[str, Node] = weakref.WeakValueDictionary()
        self._listed = [self._node_at(address) for address in addresses]
        self._current = 0
        self._holders: dict[str, Node] = {}

    def choose(self, world: str | None) -> tuple[Node, grpc.Channel]:
        node = self._holders.get(world or "") or self._listed[self._current]
        node.channel = node.channel or self._dial(node.address)
        return node, node.channel

    def learn(self, world: str, holder: str) -> None:
        if len(self._holders) >= _MOST_HOLDERS:
            self._holders.popitem()
        self._holders[world] = self._node_at(holder)

    def forget(self, world: str | None) -> None:
        self._holders.pop(world or "", None)

    def avoid(self, world: str | None, node: Node) -> None:
        """`node` has failed a call on `world`, so the next one goes elsewhere."""
        # Calls that fail together must not undo what the first of them has learned since.
        if self._holders.get(world or "") is node:
            self.forget(world)
        if self._listed[self._current] is node:
            self._current = (self._current + 1) % len(self._listed)

    def channels(self) -> list[grpc.Channel]:
        return [node.channel for node in self._nodes.values() if node.channel]

    def _node_at(self, address: str) -> Node:
        return self._nodes.setdefault(address, Node(address))
