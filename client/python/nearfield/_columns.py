"""The numeric columns of entities, from the proto. Ids, data and owners differ from row to row in
length, and are not among them. Nor are fields, which each world names for itself."""

from ._wire import SCHEMA

_FLAGS = [field.name for field in SCHEMA["Columns"].values()]

# Each column's type on the wire.
NUMERIC = {field.name: field.type for field in SCHEMA["Entities"].values()
           if field.type in ("double", "fixed64") and field.name != "ids"}
SECONDS = [name for name in NUMERIC if name.endswith("_seconds")]
# The name that a column is asked for by.
ASKED_AS = {name: "ttl" if name in SECONDS else name if name in _FLAGS else "position"
            for name in NUMERIC}
POSITION = [name for name in NUMERIC if ASKED_AS[name] == "position"]
# For a box's high corner, the low one, which stands in for it where no row is a box.
LOW_OF = {name: name.removeprefix("max_") for name in POSITION if name.startswith("max_")}
# For each coordinate, its axis.
AXIS_OF = {low: low for low in LOW_OF.values()} | LOW_OF
# A table lacks these while they are 0 in every row.
SPARSE = ("radius", "lifetime_seconds")

# Among other columns, a field has this before its name.
FIELD = "fields."
