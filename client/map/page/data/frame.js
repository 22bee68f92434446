// One region of a world at one moment (frame.h): typed arrays over the bytes as they came, with no
// object for each entity.

/** @import { Region } from "../geometry/camera.js" */
/** @import { Ring } from "../geometry/shapes.js" */

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {(bytes: Uint8Array, start: number, end: number) => number} FNV-1a. */
function hashOf(bytes, start, end) {
  let hash = 0x811c9dc5;
  for (let i = start; i < end; i++) hash = Math.imul(hash ^ bytes[i], 0x01000193);
  return hash;
}

/** @type {(corners: Float64Array, ends: Uint32Array, rows: Uint32Array) => Map<number, Ring[]>} */
function outlinesOf(corners, ends, rows) {
  const outlines = new Map();
  rows.forEach((row, i) => {
    if (!outlines.has(row)) outlines.set(row, []);
    outlines.get(row).push(corners.subarray(2 * (ends[i - 1] ?? 0), 2 * ends[i]));
  });
  return outlines;
}

export class Frame {
  /** Integer ids, each as its low and its high 32 bits. */
  #idWords;
  #idText;
  #idEnds;

  /**
   * @param {ArrayBuffer} buffer
   * @param {Region} region What was asked for.
   * @param {string} color "tags", "owner", "z" or a field.
   */
  constructor(buffer, region, color) {
    const start = new Uint8Array(buffer).indexOf("\n".charCodeAt(0)) + 1;
    /** @type {{digest: string, groups: (string | null)[], columns: Record<string, number[]>}} */
    const header = JSON.parse(decoder.decode(new Uint8Array(buffer, 0, start)));
    /** @type {(name: string, width?: number) => [ArrayBuffer, number, number]} */
    const column = (name, width = 1) => {
      const [offset, length] = header.columns[name] ?? [0, 0];
      return [buffer, start + offset, length * width];
    };
    this.region = region;
    this.color = color;
    this.digest = header.digest;
    this.groups = header.groups;
    /** The count in each square, row by row from the bottom. Empty if the entities came instead. */
    this.density = new Uint32Array(...column("density"));
    /** Offsets from the region's low corner. */
    this.x = new Float32Array(...column("x"));
    this.y = new Float32Array(...column("y"));
    /** Empty if all are points. */
    this.maxX = new Float32Array(...column("max_x"));
    this.maxY = new Float32Array(...column("max_y"));
    /** Empty if none is a ball. */
    this.radius = new Float32Array(...column("radius"));
    /** One of these two is what they are colored by, and the other is empty. */
    this.group = new Uint8Array(...column("group"));
    this.values = new Float64Array(...column("values"));
    /** The rings of the rows that are outlines, in the world's own coordinates. */
    this.outlines = outlinesOf(
      new Float64Array(...column("corners", 2)), new Uint32Array(...column("ring_ends")),
      new Uint32Array(...column("ring_rows")));
    this.size = this.x.length;
    this.#idWords = new Uint32Array(...column("ids", 2));
    this.#idText = new Uint8Array(...column("id_text"));
    this.#idEnds = new Uint32Array(...column("id_ends"));
    /** A hash of each id, by which an entity is found again in the next frame. */
    this.keys = this.#hashIds();
  }

  get isDensity() {
    return this.density.length > 0;
  }

  /** Whether any may be more than a point. */
  get hasShapes() {
    return this.maxX.length > 0 || this.radius.length > 0;
  }

  /** @param {number} row */
  isBall(row) {
    return this.radius.length > 0 && this.radius[row] > 0;
  }

  /** @param {number} row */
  idAt(row) {
    if (this.#idEnds.length > 0) {
      return decoder.decode(this.#idText.subarray(this.#idEnds[row - 1] ?? 0, this.#idEnds[row]));
    }
    return String(BigInt(this.#idWords[2 * row + 1]) << 32n | BigInt(this.#idWords[2 * row]));
  }

  /**
   * The row of an entity, or -1.
   * @param {string} id
   */
  rowOf(id) {
    let bytes = new TextEncoder().encode(id);
    if (this.#idEnds.length === 0) {
      if (!/^\d+$/.test(id)) return -1;
      bytes = new Uint8Array(BigUint64Array.of(BigInt(id)).buffer);
    }
    const key = hashOf(bytes, 0, bytes.length);
    let row = this.keys.indexOf(key);
    while (row >= 0 && this.idAt(row) !== id) row = this.keys.indexOf(key, row + 1);
    return row;
  }

  #hashIds() {
    const keys = new Int32Array(this.size);
    const ends = this.#idEnds;
    const { buffer, byteOffset, byteLength } = ends.length > 0 ? this.#idText : this.#idWords;
    const bytes = new Uint8Array(buffer, byteOffset, byteLength);
    for (let row = 0, start = 0; row < keys.length; row++) {
      const end = ends.length > 0 ? ends[row] : start + 8;
      keys[row] = hashOf(bytes, start, end);
      start = end;
    }
    return keys;
  }
}
