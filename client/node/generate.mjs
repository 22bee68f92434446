// Writes src/generated: the version, and from proto/, a type and a schema for each message and
// call. Stock generators make an array of objects of a packed column, where these make a typed one.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";

/** @type {Record<string, {one: string, packed?: string}>} */
const scalars = {
  bool: { one: "boolean", packed: "Uint8Array" },
  bytes: { one: "Uint8Array" },
  double: { one: "number", packed: "Float64Array" },
  fixed32: { one: "number", packed: "Uint32Array" },
  fixed64: { one: "bigint", packed: "BigUint64Array" },
  int32: { one: "number" },
  string: { one: "string" },
  uint32: { one: "number", packed: "Uint32Array" },
  uint64: { one: "bigint", packed: "BigUint64Array" },
};

/** @param {string} path */
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/**
 * ID_TYPE_STRING, of IdType, becomes "string".
 * @param {protobuf.Enum} type
 */
function enumSource({ name, values }) {
  const prefix = name.replace(/\B[A-Z]/g, "_$&").length + 1;
  const words = Object.entries(values).map(([word, n]) => [word.slice(prefix).toLowerCase(), n]);
  return `export type ${name} = ${words.map(([word]) => `"${word}"`).join(" | ")};
export const ${name} = wire.enumeration<${name}>(${JSON.stringify(Object.fromEntries(words))});`;
}

/** @param {protobuf.Field} field */
function describe(field) {
  const named = field.resolvedType?.name;
  if (named === undefined && !(field.type in scalars)) {
    throw new Error(`${field.fullName}: src/codec.ts has no ${field.type}`);
  }
  const { one, packed } = named === undefined ? scalars[field.type] : { one: named };
  const codec = named ?? `wire.${field.type}`;
  if (field.repeated) {
    return packed === undefined
      ? { type: `: ${one}[]`, codec: `wire.repeated(${codec})` }
      : { type: `: ${packed}`, codec: `wire.packed.${field.type}` };
  }
  return field.partOf !== null || field.resolvedType instanceof protobuf.Type
    ? { type: `?: ${one}`, codec: `wire.optional(${codec})` }
    : { type: `: ${one}`, codec };
}

/** @param {protobuf.Type} type */
function messageSource({ name, fieldsArray }) {
  const fields = [...fieldsArray].sort((a, b) => a.id - b.id);
  const types = fields.map((field) => `  ${field.name}${describe(field).type};\n`);
  const codecs = fields.map(
    (field) => `  [${field.id}, "${field.name}", ${describe(field).codec}],\n`);
  return `export interface ${name} {
${types.join("")}}
export const ${name}: wire.Schema<${name}> = new wire.Schema(() => [
${codecs.join("")}]);`;
}

/** @param {protobuf.Service} service */
function serviceSource({ name, fullName, methodsArray }) {
  const methods = methodsArray.map((method) => `  ${method.name}: {
    path: "/${fullName.slice(1)}/${method.name}",
    request: ${method.requestType},
    response: ${method.responseType},
  },\n`);
  return `export const ${name} = {\n${methods.join("")}};`;
}

const root = new protobuf.Root();
/** @type {(origin: string, path: string) => string} */
root.resolvePath = (_, path) => here(`../../proto/${path}`);
root.loadSync("nearfield/v1/service.proto").resolveAll();
const all = /** @type {protobuf.Namespace} */ (root.lookup("nearfield.v1")).nestedArray;
const parts = [
  'import * as wire from "../codec.js";',
  ...all.filter((each) => each instanceof protobuf.Enum).map(enumSource),
  ...all.filter((each) => each instanceof protobuf.Type).map(messageSource),
  ...all.filter((each) => each instanceof protobuf.Service).map(serviceSource),
];
const { version } = JSON.parse(readFileSync(here("package.json"), "utf8"));

// What a source that is gone left in dist would otherwise be packed.
rmSync(here("dist"), { recursive: true, force: true });
mkdirSync(here("src/generated"), { recursive: true });
writeFileSync(here("src/generated/v1.ts"), `${parts.join("\n\n")}\n`);
writeFileSync(here("src/generated/version.ts"), `export const version: string = "${version}";\n`);
