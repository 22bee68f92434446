"""Large requests, spelled by hand, since Python takes seconds to build messages of this size.

    request = bulk.world("arena") + bulk.field(3, bulk.put(range(9), x=range(9), y=[0] * 9))
"""

import array

from nearfield.v1.entities_pb2 import Entities
from nearfield.v1.updates_pb2 import Put


def field(number, payload):
    length, size = bytearray(), len(payload)
    while size >= 128:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + payload


def world(name):
    return field(1, name.encode())


def put(ids, own=False, update_only=False, fields=None, **columns):
    """An UpdateGroup. `data` is bytes, and the other columns are numbers."""
    parts = []
    for name, values in {"ids": ids, **columns}.items():
        if name != "data":
            values = array.array("Q" if name in ("ids", "tags") else "d", values).tobytes()
        parts.append(field(Entities.DESCRIPTOR.fields_by_name[name].number, values))
    for name, values in (fields or {}).items():
        parts.append(field(Entities.FIELDS_FIELD_NUMBER,
                           field(1, name.encode()) + field(2, array.array("d", values).tobytes())))
    options = Put(own=own, update_only=update_only).SerializeToString()
    return field(1, field(1, b"".join(parts)) + options)
