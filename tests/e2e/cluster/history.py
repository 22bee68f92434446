"""Records what clients saw of a world, and checks it against what a cluster promises.

One caller adds the ids 1, 2, 3 and so on, each only when the one before is stored, so the world
only ever holds the ids from 1 to some number. Any number of others read it.
"""

import dataclasses
import math
import time


@dataclasses.dataclass
class Write:
    id: int
    sent: float
    stored: float = math.inf  # When the caller was told so.


@dataclasses.dataclass
class Read:
    node: str
    sent: float
    answered: float
    ids: list


@dataclasses.dataclass
class History:
    writes: list = dataclasses.field(default_factory=list)
    reads: list = dataclasses.field(default_factory=list)

    def begin_write(self):
        self.writes.append(Write(len(self.writes) + 1, time.monotonic()))
        return self.writes[-1]

    def stored_since(self, moment):
        """The writes that were first sent after `moment`, and are stored."""
        return [write for write in self.writes if moment < write.sent and write.stored < math.inf]

    def faults(self, final_ids):
        """`final_ids` is what the world holds after the last call."""
        lost = {write.id for write in self.writes if write.stored < math.inf} - set(final_ids)
        faults = [f"lost write: {id} was stored, and is gone" for id in sorted(lost)]
        for read in [*self.reads, Read("the last read", math.inf, math.inf, final_ids)]:
            least = sum(write.stored < read.sent for write in self.writes)
            most = sum(write.sent < read.answered for write in self.writes)
            count = len(read.ids)
            if sorted(read.ids) != list(range(1, count + 1)):
                faults.append(f"impossible state: {read.node} had {read.ids}")
            elif count > most:
                faults.append(f"impossible state: {read.node} had {count} ids, of {most} sent")
            elif count < least and read.sent < math.inf:
                faults.append(f"stale read: {read.node} had {count} ids, of {least} stored")
        return faults
