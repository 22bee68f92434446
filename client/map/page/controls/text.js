// Numbers, tags, ids and data as people read them.

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en-US");

/** @type {(count: number, one: string, many: string) => string} */
export const counted = (count, one, many) => `${formatCount(count)} ${count === 1 ? one : many}`;

/** @param {number} rate */
export const formatRate = (rate) =>
  rate > 0 && rate < 9.95 ? rate.toFixed(1) : formatCount(Math.round(rate));

/**
 * Exact, with an exponent if that saves many zeros.
 * @param {number} value
 */
export function formatCoordinate(value) {
  const [plain, short] = [String(value), value.toExponential().replace("e+", "e")];
  return plain.length > short.length + 3 ? short : plain;
}

/** @type {(degrees: number, way: number) => string} A longitude (0) or a latitude (1). */
export function formatDegrees(degrees, way) {
  const side = degrees % 180 === 0 ? "" : ["EW", "NS"][way][degrees > 0 ? 0 : 1];
  return `${formatCoordinate(Math.abs(degrees))}°${side}`;
}

/** @param {number} metres */
export const formatMetres = (metres) =>
  metres >= 1000 ? `${formatCount(metres / 1000)} km` : `${formatCoordinate(metres)} m`;

/**
 * Short, to three digits.
 * @param {number} value
 */
export function formatRoughly(value) {
  const size = Math.abs(value);
  if (size < 1e4 || size >= 1e15) return formatCoordinate(Number(value.toPrecision(3)));
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
}

/**
 * With escapes for the characters that would be invisible, or would reorder the text around them.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029\ufeff]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(4, "0");
    return { "\n": "\\n", "\r": "\\r", "\t": "\\t" }[character] ?? `\\u${code}`;
  });
}

/**
 * The names of a mask's bits.
 * @param {string} mask In decimal.
 * @param {string[]} names
 */
export function formatTags(mask, names) {
  const bits = [...BigInt(mask).toString(2)].reverse()
    .flatMap((digit, bit) => digit === "1" ? [bit] : []);
  if (bits.some((bit) => names[bit])) {
    return bits.map((bit) => printable(names[bit] || `bit ${bit}`)).join(" + ");
  }
  return `${mask} (${bits.length === 1 ? "bit" : "bits"} ${bits.join(", ")})`;
}

/**
 * Data as text if that is what it is, and otherwise in hexadecimal.
 * @param {string} base64
 * @returns {[name: string, text: string]}
 */
export function formatData(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  if (!/[^\P{Cc}\t\n\r]|\ufffd/u.test(text)) {
    return ["data", text.split("\n").map(printable).join("\n")];
  }
  return ["bytes", Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ")];
}
