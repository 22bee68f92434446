"""The numeric columns of entities, from the proto. Ids and data differ from row to row in length,
and are not among them."""

from ._wire import SCHEMA

_FLAGS = [field.name for field in SCHEMA["Columns"].values()]

# Each column's type on the wire.
NUMERIC = {field.name: field.type for field in SCHEMA["Entities"].values()
           if field.type in ("double", "fixed64") and field.name != "ids"}
# The name that a column is asked for by. Its own begins with that, unless it is of the position.
ASKED_AS = {name: next(filter(name.startswith, _FLAGS), "position") for name in NUMERIC}
POSITION = [name for name in NUMERIC if ASKED_AS[name] == "position"]
# For a box's high corner, the low one, which stands in for it where every row is a point.
LOW_OF = {name: name.removeprefix("max_") for name in POSITION if name.startswith("max_")}
