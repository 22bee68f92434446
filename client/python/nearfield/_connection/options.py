"""How a client reaches its server, and what it takes that server's limits to be."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import grpc

from .._errors import InvalidArgumentError
from .._values import checked_integer, checked_text

# The world's name, the options, and the keys and lengths of a request's columns.
_REQUEST_OVERHEAD = 256


@dataclass(frozen=True)
class ServerLimits:
    """Caps on what one request holds, below the limits that the server reports for its flags of
    the same names. A client keeps to the server's with none of these set."""

    max_request_size: int = sys.maxsize
    max_queries: int = sys.maxsize
    max_groups: int = sys.maxsize
    max_views: int = sys.maxsize

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            checked_integer(name, limit)


@dataclass(frozen=True)
class TlsOptions:
    """The files are in PEM, and are read when the Client is made."""

    ca_file: str | os.PathLike[str] | None = None
    """The authorities to trust, in place of the system's."""
    server_name: str | None = None
    """The name on the server's certificate, if it is not the host in the address."""
    client_cert_file: str | os.PathLike[str] | None = None
    """With `client_key_file`, for a server that has --tls-client-ca."""
    client_key_file: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_path = name.endswith("_file") and isinstance(value, os.PathLike)
            if value is not None and not is_path:
                checked_text(name, value)


def first_limits(caps: ServerLimits) -> ServerLimits:
    """What is taken until the server says otherwise: a cap, or else the flag's default."""
    usual = ServerLimits(16 << 20, 100_000, 10_000, 100_000)
    return ServerLimits(**{name: getattr(usual, name) if cap == sys.maxsize else cap
                           for name, cap in vars(caps).items()})


def told_limits(caps: ServerLimits, trailers: Mapping[str, str]) -> ServerLimits | None:
    told = [trailers.get("nearfield-" + name.replace("_", "-"), "") for name in vars(caps)]
    if not all(map(str.isdecimal, told)):
        return None
    return ServerLimits(*(min(int(text), cap) for text, cap in zip(told, vars(caps).values())))


def room_for_rows(limits: ServerLimits) -> int:
    return max(limits.max_request_size - _REQUEST_OVERHEAD, 0)


def token_headers(token: str | None) -> list[tuple[str, str]]:
    if token is None or not checked_text("token", token):
        return []
    if not all("!" <= character <= "~" for character in token):
        raise InvalidArgumentError(
            "the token holds a space, a line break or a character outside ASCII")
    return [("authorization", f"Bearer {token}")]


def credentials_for(tls: TlsOptions) -> grpc.ChannelCredentials:
    if bool(tls.client_cert_file) != bool(tls.client_key_file):
        raise InvalidArgumentError("give both a client certificate and its key, or neither")
    return grpc.ssl_channel_credentials(
        root_certificates=_read_pem(tls.ca_file, "CERTIFICATE"),
        certificate_chain=_read_pem(tls.client_cert_file, "CERTIFICATE"),
        private_key=_read_pem(tls.client_key_file, "PRIVATE KEY"))


def _read_pem(path: str | os.PathLike[str] | None, kind: str) -> bytes | None:
    if not path:
        return None
    try:
        pem = Path(path).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"cannot read {path}: {error.strerror}") from None
    if f"{kind}-----".encode() not in pem:
        raise InvalidArgumentError(f"{path} holds no {kind} in PEM")
    return pem
