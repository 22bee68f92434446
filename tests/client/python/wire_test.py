"""The client's own reading and writing of messages, against proto/ and the protobuf package."""

import os
import pathlib
import subprocess
import sys
import tempfile
import unittest
from random import Random

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from served import SOURCE

import nearfield
from nearfield._data import Data, listed_rows
from nearfield._wire import SCHEMA, decode, encode

Field = descriptor_pb2.FieldDescriptorProto
OURS = sorted(SCHEMA.keys() - {"HealthCheckResponse"})


def compile_protos():
    with tempfile.TemporaryDirectory() as folder:
        out = pathlib.Path(folder, "descriptors")
        subprocess.run([os.environ["PROTOC"], "-I", SOURCE / "proto", "--include_imports",
                        f"--descriptor_set_out={out}", "nearfield/v1/service.proto"], check=True)
        return descriptor_pb2.FileDescriptorSet.FromString(out.read_bytes()).file


def random_scalar(random, type):
    if type in ("string", "bytes"):
        # Some of these bytes look like the header of the next string.
        text = "".join(random.choices("\x12\x1a\x01\x02a\x8a\U0001f41b",
                                      k=random.choice([1, 1, 2, 9, 40, 127, 128, 300])))
        return text if type == "string" else text.encode() * random.choice([0, 1, 1, 1, 40])
    if type in ("double", "bool"):
        return random.uniform(-1e9, 1e9) if type == "double" else random.random() < 0.5
    return random.getrandbits(random.randint(1, {"int32": 31}.get(type) or int(type[-2:])))


def random_message(random, name, oneofs, enums):
    values, chosen = {}, set()
    for field in random.sample(list(SCHEMA[name].values()), len(SCHEMA[name])):
        oneof = oneofs.get((name, field.name), field.name)
        if random.random() < 0.3 or oneof in chosen:
            continue
        chosen.add(oneof)
        if field.type in SCHEMA:
            items = [random_message(random, field.type, oneofs, enums) for _ in range(2)]
        else:
            type = "int32" if (name, field.name) in enums else field.type
            items = [random_scalar(random, type) for _ in range(random.choice([1, 3, 150]))]
        values[field.name] = items if field.repeated else items[0]
    return values


def for_sending(name, values):
    def convert(field, value):
        if field.type in SCHEMA:
            return ([for_sending(field.type, item) for item in value] if field.repeated
                    else for_sending(field.type, value))
        is_strings = field.repeated and field.type == "string"
        return listed_rows([text.encode() for text in value]) if is_strings else value

    return {field.name: convert(field, values[field.name])
            for field in SCHEMA[name].values() if field.name in values}


def plain(value):
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, (list, Data)):
        return list(map(plain, value))
    if isinstance(value, np.ndarray):
        return value.tolist()
    return bytes(value) if isinstance(value, memoryview) else value


class Wire(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        files = compile_protos()
        cls.described = {message.name: message for file in files for message in file.message_type}
        cls.oneofs = {(name, field.name): field.oneof_index for name in OURS
                      for field in cls.described[name].field if field.HasField("oneof_index")}
        cls.enums = {(name, field.name) for name in OURS for field in cls.described[name].field
                     if field.type == Field.TYPE_ENUM}
        pool = descriptor_pool.DescriptorPool()
        for file in files:
            pool.Add(file)
        class_of = (getattr(message_factory, "GetMessageClass", None)
                    or message_factory.MessageFactory(pool).GetPrototype)
        cls.stock = {name: class_of(pool.FindMessageTypeByName(f"nearfield.v1.{name}"))
                     for name in cls.described}

    def samples(self, suffix):
        random = Random(1)
        for name in [name for name in OURS if name.endswith(suffix)] * 8:
            yield name, random_message(random, name, self.oneofs, self.enums)

    def test_every_field_is_as_in_the_proto_files(self):
        for name in OURS:
            described = {field.name: field for field in self.described[name].field}
            for field in SCHEMA[name].values():
                theirs = described[field.name]
                type = Field.Type.Name(theirs.type).removeprefix("TYPE_").lower()
                others = {"message": theirs.type_name.split(".")[-1], "enum": "uint32"}
                type = others.get(type, type)
                self.assertEqual(
                    field[1:], (theirs.number, type, theirs.label == Field.LABEL_REPEATED,
                                theirs.HasField("oneof_index") and type not in SCHEMA),
                    f"{name}.{field.name}")

    def test_the_schema_is_what_generate_py_writes(self):
        package = SOURCE / "client/python"
        written = subprocess.check_output([sys.executable, package / "generate.py"], text=True)
        self.assertEqual((package / "nearfield/_schema.py").read_text(), written)

    def test_protobuf_reads_what_the_client_writes(self):
        for name, values in self.samples("Request"):
            read = self.stock[name].FromString(encode(name, for_sending(name, values)))
            self.assertTrue(read == self.stock[name](**values), name)

    def test_the_client_reads_what_protobuf_writes(self):
        def expected(name, message):
            values = {}
            for field in SCHEMA[name].values():
                value = getattr(message, field.name)
                if field.repeated:
                    value = [expected(field.type, item) if field.type in SCHEMA else item
                             for item in value]
                elif (field.optional or field.type in SCHEMA) and not message.HasField(field.name):
                    value = None
                elif field.type in SCHEMA:
                    value = expected(field.type, value)
                values[field.name] = value
            return values

        # A later server may send fields that this client does not know: here, of each wire type.
        unknown = bytes.fromhex("f807ff01" "f907" + "11" * 8 + "fa07021200" "fd07" + "11" * 4)
        for name, values in self.samples("Response"):
            message = self.stock[name](**values)
            read = decode(name, unknown + message.SerializeToString() + unknown)
            self.assertTrue(plain(read) == expected(name, message), name)

    def test_a_damaged_message_gives_only_the_clients_own_error(self):
        random, refused = Random(2), 0
        for name, values in self.samples("Response"):
            wire = bytearray(self.stock[name](**values).SerializeToString() or b"\0")
            for _ in range(8):
                wire[random.randrange(min(len(wire), 200))] = random.getrandbits(8)
                try:
                    decode(name, bytes(wire[:random.choice([None, len(wire) // 2])]))
                except nearfield.InternalError:
                    refused += 1
        self.assertGreater(refused, 100)
