"""How a world is set up, and how it stands."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._ids import IdType
from ._wire import Message, decode

Space: TypeAlias = Literal["plane", "volume", "earth"]

# By their numbers on the wire.
SPACES: dict[int, Space] = {1: "plane", 2: "volume", 3: "earth"}
# In the order in which bounds are given. Only a volume has those for z.
CORNERS = ("min_x", "min_y", "min_z", "max_x", "max_y", "max_z")


@dataclass(frozen=True)
class WorldSettings:
    """What a world was created with. Client.create_world describes the fields."""

    bounds: tuple[float, ...] | None = None
    wrap: bool = False
    cell_size: float = 0
    id_type: IdType = "int"
    idle_timeout_seconds: float = 0
    workers: int = 0
    tick_deadline_seconds: float = 0
    ephemeral: bool = False
    space: Space = "plane"
    wrap_axes: str = ""
    fields: tuple[str, ...] = ()
    history_seconds: float = 0


@dataclass(frozen=True)
class Tick:
    """A published tick."""

    number: int = 0
    checksum: int = 0
    """The sum, modulo 2**64, of a hash of each entity's id, position, tags, data and fields."""
    stragglers: tuple[str, ...] = ()
    """The workers that it was published without, because of the tick deadline, in name order."""


@dataclass(frozen=True)
class Stepping:
    """How far a stepped world has come."""

    published: Tick
    """The latest tick. The open one is the next."""
    workers: int
    """How many workers it has places for at present."""
    waiting_for: tuple[str, ...]
    """The workers that have not committed the open tick, in name order."""
    vacancies: int
    """How many more workers must join before the open tick can be published."""


@dataclass(frozen=True)
class HistorySpan:
    """How much of its past a world has at present."""

    oldest_frame: int
    newest_frame: int
    """The highest stamp so far, or the latest tick."""
    seconds: float
    """How far back `ago` can reach."""
    open_frame: int
    """The frames before this one are taken to be finished."""
    late_groups: int
    """How many groups of changes have come for a frame that was taken to be finished."""


@dataclass(frozen=True)
class WriterInfo:
    """A writer as its world knows it."""

    name: str
    connected: bool
    worker: bool
    owned: int
    """How many entities it owns."""
    applied: int
    """Its last batch that is visible to queries."""
    lease_seconds: float


@dataclass(frozen=True)
class WorldInfo:
    """A world's settings and present state."""

    name: str
    settings: WorldSettings
    incarnation: int
    """Never 0, and different after every create and clear."""
    entity_count: int
    cell_size: float
    """The side of a grid cell at present."""
    stepping: Stepping | None
    writer_count: int
    writers: tuple[WriterInfo, ...]
    """The first 1,000, in name order. Client.list_worlds leaves them out."""
    store_error: str
    """Why its changes are not being stored at present, if they are not."""
    node: str
    """In a cluster, the address of the node that holds it."""
    history: HistorySpan | None = None


def tick_of(tick: Message | None) -> Tick:
    return Tick(tick["number"], tick["checksum"], tuple(tick["stragglers"])) if tick else Tick()


def info_of(info: Message | None) -> WorldInfo:
    info = info or decode("WorldInfo", b"")
    settings = info["settings"] or decode("WorldSettings", b"")
    bounds, stepping = settings["bounds"], info["stepping"]
    nested: Message = {
        "settings": WorldSettings(**settings | {
            "bounds": bounds and tuple(
                bounds[name] for name in CORNERS if bounds[name] is not None),
            "space": SPACES.get(settings["space"], "plane"), "fields": tuple(settings["fields"]),
            "id_type": "string" if settings["id_type"] == 2 else "int"}),
        "stepping": stepping and Stepping(**stepping | {
            "published": tick_of(stepping["published"]),
            "waiting_for": tuple(stepping["waiting_for"])}),
        "history": info["history"] and HistorySpan(**info["history"]),
        "writers": tuple(WriterInfo(**writer) for writer in info["writers"])}
    return WorldInfo(**info | nested)
