"""Writes nearfield/_schema.py from proto/. Run it after changing a .proto file.

    python3 client/python/generate.py > client/python/nearfield/_schema.py

The result is committed, so that installing the package needs no protoc.
"""

import os
import subprocess
import textwrap
from operator import attrgetter
from pathlib import Path

from google.protobuf.descriptor_pb2 import (  # type: ignore[import]
    FieldDescriptorProto, FileDescriptorSet)

PROTO = Path(__file__).resolve().parents[2] / "proto"

HEADER = '''"""The messages of proto/nearfield/v1. generate.py writes this file: do not edit it.

A field is `name:number:type`. A type that ends in `*` is repeated, and one that ends in `?` is None
when absent, as a message is. Enums are uint32.
"""

MESSAGES = {'''


def spelled(field: FieldDescriptorProto) -> str:
    kind = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    type = {"message": field.type_name.split(".")[-1], "enum": "uint32"}.get(kind, kind)
    optional = field.HasField("oneof_index") and kind != "message"
    mark = "*" if field.label == field.LABEL_REPEATED else "?" * optional
    return f"{field.name}:{field.number}:{type}{mark}"


def main() -> None:
    compiled = subprocess.check_output([
        os.environ.get("PROTOC", "protoc"), "-I", str(PROTO), "--include_imports",
        "--descriptor_set_out=/dev/stdout", "nearfield/v1/service.proto"])
    print(HEADER)
    for file in FileDescriptorSet.FromString(compiled).file:
        for message in file.message_type:
            fields = " ".join(map(spelled, sorted(message.field, key=attrgetter("number"))))
            print(textwrap.fill(f'"{message.name}": """{fields}""",', 100,
                                initial_indent=" " * 4, subsequent_indent=" " * 8))
    print("}")


if __name__ == "__main__":
    main()
