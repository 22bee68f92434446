// Joining and growing the typed arrays that hold columns.

export type TypedArray = Uint8Array | Uint32Array | Float64Array | BigUint64Array;

export interface TypedArrayClass<A extends TypedArray> {
  new (length: number): A;
  // eslint-disable-next-line @typescript-eslint/unified-signatures -- the built-in ones are apart
  new (buffer: ArrayBuffer): A;
}

/** The same memory, as bytes. */
export function bytesOf(values: ArrayBufferView): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

/** The same memory, as the low and the high half of each value. */
export function halvesOf(values: BigUint64Array): Uint32Array {
  return new Uint32Array(values.buffer, values.byteOffset, 2 * values.length);
}

/** The parts end to end. If only one holds anything, that one itself. */
export function concat<A extends TypedArray>(Type: TypedArrayClass<A>, parts: readonly A[]): A {
  const filled = parts.filter((part) => part.length > 0);
  if (filled.length === 1) return filled[0];
  const whole = new Type(filled.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of filled) {
    whole.set(part as never, at);
    at += part.length;
  }
  return whole;
}

/** Where each run starts, when runs of these lengths stand end to end, and where the last ends. */
export function startsOf(lengths: Uint32Array): Uint32Array {
  const starts = new Uint32Array(lengths.length + 1);
  for (let i = 0; i < lengths.length; i++) starts[i + 1] = starts[i] + lengths[i];
  return starts;
}

/** A typed array that grows, and keeps its memory when it is cleared. */
export class Column<A extends TypedArray> {
  length = 0;
  readonly #Type: TypedArrayClass<A>;
  #values: A;

  constructor(Type: TypedArrayClass<A>) {
    this.#Type = Type;
    this.#values = new Type(8);
  }

  push(value: A[number]): void {
    this.#reserve(1);
    this.#values[this.length++] = value;
  }

  /** Appends `values` from `first` up to `last`. */
  append(values: A, first = 0, last = values.length): void {
    if (last - first === 1) this.push(values[first]);
    if (last - first <= 1) return;
    this.#reserve(last - first);
    this.#values.set(values.subarray(first, last) as never, this.length);
    this.length += last - first;
  }

  /** Empties it. What it held is valid until it is next added to. */
  drain(): A {
    const values = this.#values.subarray(0, this.length) as A;
    this.length = 0;
    return values;
  }

  /** Empties it, and returns a copy of what it held. */
  take(): A {
    return this.drain().slice() as A;
  }

  #reserve(more: number): void {
    if (this.length + more <= this.#values.length) return;
    const larger = new this.#Type(Math.max(this.length + more, 2 * this.#values.length));
    larger.set(this.#values as never);
    this.#values = larger;
  }
}
