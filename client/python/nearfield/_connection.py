"""The way to a server, or to the nodes of a cluster: which to call, and when to call another.

    info = connection.ask("GetWorld", {"world": "arena"}, connection.deadline(timeout))["info"]

Thread-safe.
"""

from __future__ import annotations

import math
import os
import random
import threading
import time
from collections.abc import Generator, Iterator, Sequence

import grpc

from ._errors import (
    CanceledError, DeadlineExceededError, FailedPreconditionError, InvalidArgumentError,
    NearfieldError, NotFoundError, UnavailableError, error_of, malformed)
from ._options import ServerLimits, TlsOptions, credentials_for, token_headers
from ._wire import Message, decode, encode

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # Otherwise a new channel would take over the old one's connection, and its wait to reconnect.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC's retries do not resume streams, and cost every call a copy of its request.
    ("grpc.enable_retries", 0),
    # Finds a server that vanished without closing. The server permits a ping every 10 seconds.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
)
# Only gRPC's wording tells a call that never left from one that was cut off.
_UNSENT = ("failed to connect to all addresses", "DNS resolution failed", "errors resolving")
_LONGEST_WAIT = 1e8


def seconds_until(deadline: float) -> float | None:
    """What a wait takes as its timeout."""
    seconds = max(deadline - time.monotonic(), 0)
    return seconds if seconds < _LONGEST_WAIT else None


def checked_seconds(name: str, seconds: float) -> float:
    if not seconds >= 0:
        raise InvalidArgumentError(f"{name} is {seconds}, but must be from 0 to math.inf")
    return seconds


class Backoff:
    """The waits between tries to reach a server."""

    def __init__(self) -> None:
        # The module's own generator belongs to the program, which may have seeded it.
        self._random = random.SystemRandom()
        self.reset()

    def reset(self) -> None:
        self._longest = 0.02
        self._redirects = 0

    def after(self, call: Call) -> float:
        self._redirects = self._redirects + 1 if call.redirected else 0
        # Nodes may disagree for a moment about which holds a world.
        if 0 < self._redirects < 3:
            return 0
        seconds = self._longest * self._random.uniform(0.5, 1)
        self._longest = min(2 * self._longest, 1)
        return seconds


class Connection:
    def __init__(self, addresses: Sequence[str], timeout: float, token: str | None,
                 tls: TlsOptions | None, direct: bool, limits: ServerLimits) -> None:
        self.address = ",".join(addresses)
        self.limits = limits
        self._addresses = addresses
        self._timeout = checked_seconds("timeout", timeout)
        self._headers = token_headers(token) + [("nearfield-direct", "1")] * direct
        self._credentials = tls and credentials_for(tls)
        self._options: list[tuple[str, int | str]] = list(_CHANNEL_OPTIONS)
        if tls and tls.server_name:
            self._options.append(("grpc.ssl_target_name_override", tls.server_name))
        self._process = os.getpid()

        self._lock = threading.Lock()
        self._channels: dict[str, grpc.Channel] = {}
        # The node of each world whose holder is known, and the place in the list of the others'.
        self._holders: dict[str, str] = {}
        self._current = 0
        self._closed = False

    @property
    def inherited(self) -> bool:
        """This process was forked from the one that made it, and has none of its threads."""
        return os.getpid() != self._process

    def deadline(self, timeout: float | None) -> float:
        seconds = self._timeout if timeout is None else checked_seconds("timeout", timeout)
        return time.monotonic() + seconds

    def ask(self, method: str, request: Message, deadline: float, *,
            repeatable: bool = True) -> Message:
        """The one answer of a call whose messages are named after it."""
        wire = encode(f"{method}Request", request)
        return decode(f"{method}Response", self.only(self.read(
            method, request.get("world"), wire, deadline, repeatable=repeatable)))

    @staticmethod
    def only(responses: Iterator[bytes]) -> bytes:
        whole = list(responses)
        if len(whole) != 1:
            raise malformed(f"it is {len(whole)} messages")
        return whole[0]

    def read(self, method: str, world: str | None, request: bytes, deadline: float, *,
             repeatable: bool = True) -> Generator[bytes, None, None]:
        """The answers of a call, from the first node that takes it.

        A connection may have died unnoticed, so even a lone server gets a second try. A call that
        is not `repeatable` is made again only if it surely did nothing.
        """
        backoff = None
        failures = 0
        while True:
            call = self.start(method, world, request, deadline)
            try:
                yield from call
                return
            except UnavailableError:
                failures += not call.redirected
                harmless = repeatable or call.redirected or call.unsent
                if call.answered or not harmless or failures > len(self._addresses):
                    raise
                if call.redirected:
                    backoff = backoff or Backoff()
                    wait = backoff.after(call)
                    if time.monotonic() + wait >= deadline:
                        raise
                    time.sleep(wait)
            finally:
                call.cancel()

    def start(self, method: str, world: str | None, requests: bytes | Iterator[bytes],
              deadline: float = math.inf) -> Call:
        """One try at a call, on the node that is thought to hold the world."""
        if self.inherited:
            raise FailedPreconditionError(
                "the client was made before this process was forked, and gRPC does not survive "
                'that; make it afterwards, or start processes with the method "spawn"')
        path = method if method.startswith("/") else f"/nearfield.v1.NearfieldService/{method}"
        with self._lock:
            if self._closed:
                raise CanceledError("the client is closed")
            address = self._holders.get(world or "") or self._addresses[self._current]
            if address not in self._channels:
                self._channels[address] = (
                    grpc.secure_channel(address, self._credentials, self._options)
                    if self._credentials else grpc.insecure_channel(address, self._options))
            channel = self._channels[address]
            kind = channel.unary_stream if isinstance(requests, bytes) else channel.stream_stream
            responses = kind(path)(requests, seconds_until(deadline), self._headers)
        return Call(self, world, address, channel, responses)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            channels, self._channels = self._channels, {}
        for channel in channels.values():
            channel.close()

    def _learn(self, call: Call, error: NearfieldError, holder: str | None) -> None:
        with self._lock:
            if holder and call.world:
                self._holders[call.world] = holder
                return
            if isinstance(error, (UnavailableError, DeadlineExceededError, NotFoundError)):
                self._holders.pop(call.world or "", None)
            if not isinstance(error, (UnavailableError, DeadlineExceededError)):
                return
            if call.address == self._addresses[self._current]:
                self._current = (self._current + 1) % len(self._addresses)
            # A channel that failed refuses calls until it has reconnected, which grpcio can take
            # seconds to get round to. A new one connects at once, and the old goes with its calls.
            if isinstance(error, UnavailableError) and (
                    self._channels.get(call.address) is call.channel):
                del self._channels[call.address]


class Call:
    """Iterating gives the server's messages, and then raises the reason unless it ended well."""

    def __init__(self, connection: Connection, world: str | None, address: str,
                 channel: grpc.Channel, responses: grpc.Call) -> None:
        self.world = world
        self.address = address
        self.channel = channel
        self.answered = False
        # It did nothing, because another node holds the world, or because it reached none.
        self.redirected = False
        self.unsent = False
        self._connection = connection
        self._responses = responses

    def __iter__(self) -> Iterator[bytes]:
        try:
            for response in self._responses:
                self.answered = True
                yield response
        except grpc.RpcError as failure:
            raise self._explain(failure) from None

    def cancel(self) -> None:
        self._responses.cancel()

    def _explain(self, failure: grpc.Call) -> NearfieldError:
        details = failure.details() or ""
        error = error_of(failure.code().value[0], details)
        holder = None
        if isinstance(error, UnavailableError):
            holder = dict(failure.trailing_metadata() or ()).get("nearfield-holder")
            self.redirected = bool(holder and self.world)
            self.unsent = details.startswith(_UNSENT)
            error = UnavailableError(f"the server at {self.address} is unavailable: {details}")
        elif isinstance(error, DeadlineExceededError):
            error = DeadlineExceededError(
                f"the server at {self.address} did not answer within the timeout")
        self._connection._learn(self, error, holder)
        return error
