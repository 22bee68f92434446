// Protocol Buffers with typed arrays for packed columns and bigint for 64-bit integers, on top of
// protobufjs's reader and writer. generate.mjs makes the schemas from proto/.
//
//   const bytes = v1.GetRequest.encode({ world: "arena", ids: BigUint64Array.of(7n) });
//   const { entities } = v1.GetResponse.decode(reply);

import { endianness } from "node:os";
import { Reader, Writer } from "protobufjs/minimal";
import { bytesOf, concat, type TypedArray, type TypedArrayClass } from "./typed_arrays.js";

// A packed column is then a plain copy of its array's memory.
if (endianness() !== "LE") throw new Error("nearfield needs a little-endian machine");

const VARINT = 0;
const EIGHT_BYTES = 1;
const DELIMITED = 2;
const FOUR_BYTES = 5;

/** How one field is read and written. */
export interface Codec<T> {
  readonly wireType: number;
  /** Its value when it is left out. */
  initial(): T;
  read(reader: Reader, previous: T): T;
  write(writer: Writer, tag: number, value: T): void;
}

/** A message to encode: any field may be left out, and one in a list may be encoded already. */
export type Init<Message> = { [Name in keyof Message]?: FieldInit<Message[Name]> };
type FieldInit<T> = T extends (infer Element)[]
  ? readonly (FieldInit<Element> | Uint8Array)[]
  : T extends TypedArray ? T : T extends object ? Init<T> : T;

type Field = [number: number, name: string, codec: Codec<unknown>];

function scalar<T>(
  wireType: number,
  zero: T,
  read: (reader: Reader) => T,
  write: (writer: Writer, value: T) => Writer,
): Codec<T> {
  return {
    wireType,
    initial: () => zero,
    read,
    write: (writer, tag, value) => write(writer.uint32(tag), value),
  };
}

// protobufjs rounds these to doubles when a bundler has hidden its `long` package.
function readVarint64(reader: Reader): bigint {
  const start = reader.pos;
  let value = 0n;
  for (let i = reader.skip().pos - 1; i >= start; i--) {
    value = value << 7n | BigInt(reader.buf[i] & 0x7f);
  }
  return BigInt.asUintN(64, value);
}

/** Each as so many words, the low one first. It makes no bigint, which would take far longer. */
function readVarints(reader: Reader, words: 1 | 2): Uint32Array<ArrayBuffer> {
  const bytes = reader.bytes();
  const values = new Uint32Array(words * bytes.length);
  let count = 0;
  let shift = 0;
  for (let at = 0; at < bytes.length; at++) {
    const bits = bytes[at] & 0x7f;
    if (shift < 32) values[count] |= bits << shift;
    if (shift > 27 && words > 1) values[count + 1] |= shift < 32 ? bits >> 4 : bits << shift - 32;
    shift = bytes[at] < 0x80 ? 0 : shift + 7;
    if (shift === 0) count += words;
  }
  if (shift > 0) throw new Error("a varint is cut short");
  return values.subarray(0, count);
}

function readVarints64(reader: Reader): BigUint64Array {
  const { buffer, length } = readVarints(reader, 2);
  return new BigUint64Array(buffer, 0, length / 2);
}

function halves(value: bigint): { low: number; high: number; unsigned: true } {
  return { low: Number(value & 0xffff_ffffn), high: Number(value >> 32n), unsigned: true };
}

function readFixed64(reader: Reader): bigint {
  return BigInt(reader.fixed32()) | BigInt(reader.fixed32()) << 32n;
}

// A copy, which is aligned, and does not keep the whole message alive.
function readCopy(reader: Reader): Uint8Array<ArrayBuffer> {
  return new Uint8Array(reader.bytes());
}

export const bool = scalar(VARINT, false, (r) => r.bool(), (w, value) => w.bool(value));
export const int32 = scalar(VARINT, 0, (r) => r.int32(), (w, value) => w.int32(value));
export const uint32 = scalar(VARINT, 0, (r) => r.uint32(), (w, value) => w.uint32(value));
export const uint64 = scalar(VARINT, 0n, readVarint64, (w, value) => w.uint64(halves(value)));
export const fixed32 = scalar(FOUR_BYTES, 0, (r) => r.fixed32(), (w, value) => w.fixed32(value));
export const fixed64 = scalar(EIGHT_BYTES, 0n, readFixed64, (w, value) => w.fixed64(halves(value)));
export const double = scalar(EIGHT_BYTES, 0, (r) => r.double(), (w, value) => w.double(value));
export const string = scalar(DELIMITED, "", (r) => r.string(), (w, value) => w.string(value));
export const bytes = scalar<Uint8Array>(
  DELIMITED, new Uint8Array(), readCopy, (w, value) => w.bytes(value));

/** A value that this version does not know reads as the first. */
export function enumeration<Word extends string>(numbers: Record<Word, number>): Codec<Word> {
  const words = Object.keys(numbers) as Word[];
  const read = (reader: Reader): Word => {
    const number = reader.int32();
    return words.find((word) => numbers[word] === number) ?? words[0];
  };
  return scalar(VARINT, words[0], read, (writer, word) => writer.int32(numbers[word]));
}

export function optional<T>(codec: Codec<T>): Codec<T | undefined> {
  return {
    wireType: codec.wireType,
    initial: () => undefined,
    read: (reader, previous) => codec.read(reader, previous ?? codec.initial()),
    write: (writer, tag, value) => codec.write(writer, tag, value as T),
  };
}

export function repeated<T>(codec: Codec<T>): Codec<T[]> {
  return {
    wireType: codec.wireType,
    initial: () => [],
    read(reader, values) {
      values.push(codec.read(reader, codec.initial()));
      return values;
    },
    write(writer, tag, values) {
      for (const value of values) codec.write(writer, tag, value);
    },
  };
}

function column<A extends TypedArray>(
  Type: TypedArrayClass<A>,
  read: (reader: Reader) => A,
  encode: (values: A) => Uint8Array,
): Codec<A> {
  const empty = new Type(0);
  return {
    wireType: DELIMITED,
    initial: () => empty,
    read: (reader, previous) => previous === empty
      ? read(reader)
      : concat(Type, [previous, read(reader)]),
    write(writer, tag, values) {
      if (values.length > 0) writer.uint32(tag).bytes(encode(values));
    },
  };
}

function fixedColumn<A extends TypedArray>(Type: TypedArrayClass<A>): Codec<A> {
  return column(Type, (reader) => new Type(readCopy(reader).buffer), bytesOf);
}

function varintColumn<A extends TypedArray>(
  Type: TypedArrayClass<A>,
  read: (reader: Reader) => A,
  writeOne: (writer: Writer, value: A[number]) => Writer,
): Codec<A> {
  return column(Type, read, (values) => {
    const writer = Writer.create();
    for (const value of values) writeOne(writer, value);
    return writer.finish();
  });
}

export const packed = {
  double: fixedColumn<Float64Array>(Float64Array),
  fixed32: fixedColumn<Uint32Array>(Uint32Array),
  fixed64: fixedColumn<BigUint64Array>(BigUint64Array),
  bool: varintColumn<Uint8Array>(
    Uint8Array, (r) => new Uint8Array(readVarints(r, 1)), (w, v) => w.uint32(v)),
  uint32: varintColumn<Uint32Array>(Uint32Array, (r) => readVarints(r, 1), (w, v) => w.uint32(v)),
  uint64: varintColumn<BigUint64Array>(
    BigUint64Array, readVarints64, (w, v) => w.uint64(halves(v))),
};

export class Schema<Message extends object> implements Codec<Message> {
  readonly wireType = DELIMITED;
  readonly #list: () => Field[];
  #byNumber?: Map<number, Field>;
  /** A message to copy, which is quicker than to build one, and its fields that are arrays. */
  #blank?: [message: object, lists: string[]];

  /** The fields are listed late, since they may name schemas that are not yet made. */
  constructor(list: () => Field[]) {
    this.#list = list;
  }

  encode(message: Init<Message>): Uint8Array {
    return this.#writeFields(Writer.create(), message).finish();
  }

  /** Throws if the bytes are no such message. */
  decode(encoded: Uint8Array): Message {
    return this.#readFields(Reader.create(encoded), this.initial());
  }

  initial(): Message {
    const [blank, lists] = this.#blank ??= this.#makeBlank();
    const message: Record<string, unknown> = { ...blank };
    for (const name of lists) message[name] = [];
    return message as Message;
  }

  read(reader: Reader, previous: Message): Message {
    return this.#readFields(Reader.create(reader.bytes()), previous);
  }

  write(writer: Writer, tag: number, message: Message): void {
    if (message instanceof Uint8Array) writer.uint32(tag).bytes(message);
    else this.#writeFields(writer.uint32(tag).fork(), message).ldelim();
  }

  get #fields(): Map<number, Field> {
    return this.#byNumber ??= new Map(this.#list().map((field) => [field[0], field]));
  }

  #makeBlank(): [object, string[]] {
    const entries = Array.from(
      this.#fields.values(), ([, name, codec]) => [name, codec.initial()] as const);
    const lists = entries.filter(([, value]) => Array.isArray(value)).map(([name]) => name);
    return [Object.fromEntries(entries), lists];
  }

  #readFields(reader: Reader, message: Message): Message {
    const values = message as Record<string, unknown>;
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      const field = this.#fields.get(tag >>> 3);
      if (field === undefined) {
        reader.skipType(tag & 7);
        continue;
      }
      const [, name, codec] = field;
      if (codec.wireType !== (tag & 7)) throw new Error(`${name} has wire type ${tag & 7}`);
      values[name] = codec.read(reader, values[name]);
    }
    return message;
  }

  #writeFields(writer: Writer, message: object): Writer {
    for (const [number, name, codec] of this.#fields.values()) {
      const value = (message as Record<string, unknown>)[name];
      if (value !== undefined) codec.write(writer, number << 3 | codec.wireType, value);
    }
    return writer;
  }
}
