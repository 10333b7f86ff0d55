// An array's metadata, of version 2 or 3, as one description of its chunks.
import * as z from "zod/mini";
import { bytesOf, DTYPES, type Dtype, fromFloat64, sizeOf, swapBytes } from "../../core/arrays.ts";
import type { Filter } from "../../core/blocks.ts";
import { StemkitError } from "../../core/errors.ts";
import type { ChunkEncoding } from "../chunked.ts";

const lengths = z.array(z.int().check(z.positive()));
const settings = z.record(z.string(), z.unknown());
const named = z.union([
  z.object({ name: z.string(), configuration: z._default(settings, {}) }),
  z.pipe(
    z.string(),
    z.transform((name) => ({ name, configuration: {} as Record<string, unknown> })),
  ),
]);
const elementSize = z._default(z.int().check(z.gte(1), z.lte(255)), 4);
const separator = z.enum([".", "/"]);
const fillValue = z.nullable(z.union([z.number(), z.boolean(), z.string()]));
const numcodec = z.pipe(
  z.looseObject({ id: z.string() }),
  z.transform(({ id, ...configuration }) => ({ name: id, configuration })),
);

const VERSION_2 = z.object({
  chunks: lengths,
  dtype: z.union([
    z.string(),
    z.pipe(
      z.array(z.unknown()),
      z.transform(() => "structured"),
    ),
  ]),
  order: z.enum(["C", "F"]),
  filters: z.nullish(z.array(numcodec)),
  compressor: z.nullable(numcodec),
  fill_value: fillValue,
  dimension_separator: z.nullish(separator),
});
const VERSION_3 = z.object({
  data_type: named,
  chunk_grid: named,
  chunk_key_encoding: z.object({
    name: z.enum(["default", "v2"]),
    configuration: z.optional(z.object({ separator: z.optional(separator) })),
  }),
  codecs: z.array(named),
  fill_value: fillValue,
  storage_transformers: z._default(z.array(named), []),
});
const SHARDING = z.object({
  chunk_shape: lengths,
  codecs: z.array(named),
  index_codecs: z.array(named),
  index_location: z._default(z.enum(["start", "end"]), "end"),
});

type Codec = z.output<typeof named>;

/** What codecs do to an array's bytes. */
export interface Coding {
  readonly bigEndian: boolean;
  readonly filters: readonly Filter[];
  /** A CRC-32C ends it. */
  readonly hasChecksum: boolean;
  /** The array's axes, as a chunk stores them. */
  readonly storedAxes: readonly number[];
}

export interface ArrayMetadata extends Coding, ChunkEncoding {
  /** Then `dtype` is uint16, for the values' bits. */
  readonly isFloat16: boolean;
  readonly shape: readonly number[];
  readonly chunkShape: readonly number[];
  /** What one key holds: a shard, or else a chunk. */
  readonly itemShape: readonly number[];
  readonly shardIndex?: Coding & { readonly isFirst: boolean };
  /** A key is these parts, and then an item's coordinates. */
  readonly keyStart: readonly string[];
  readonly separator: string;
}

const COMPRESSORS: Readonly<Record<string, Filter["kind"]>> = {
  blosc: "blosc",
  zstd: "zstd",
  zlib: "gzip",
  gzip: "gzip-member",
  lz4: "lz4-block",
};
/** In the order of Blosc's own numbers. */
const BLOSC_CODECS = ["blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"];

function unsupported(file: string, what: string): StemkitError {
  const nextStep = "Save it as integers or floats, with Blosc, zstd or gzip";
  return new StemkitError("unsupported", `its Zarr array has ${what}, which stemkit does not read`, { file, nextStep });
}

function codingOf(file: string, codecs: readonly Codec[], axisCount: number): Coding {
  const filters: Filter[] = [];
  let storedAxes = Array.from({ length: axisCount }, (_, axis) => axis);
  let bigEndian = false;
  let hasChecksum = false;
  let isCompressed = false;
  for (const { name: fullName, configuration } of codecs) {
    const name = fullName.replace(/^numcodecs\./, "");
    const compressor = Object.hasOwn(COMPRESSORS, name) && !isCompressed && COMPRESSORS[name];
    if (hasChecksum) throw unsupported(file, `the codec ${name} after a checksum`);
    if (name === "transpose") {
      const isOrder = (order: number[]): boolean => `${order.toSorted()}` === `${storedAxes.toSorted()}`;
      const order = z.array(z.int()).check(z.refine(isOrder)).parse(configuration.order);
      storedAxes = order.map((axis) => storedAxes[axis]);
    } else if (name === "bytes") {
      bigEndian = z.optional(z.enum(["little", "big"])).parse(configuration.endian) === "big";
    } else if (name === "crc32c" && configuration.location !== "start") {
      hasChecksum = true;
    } else if (name === "shuffle" && !isCompressed) {
      filters.push({ kind: "shuffle", parameter: elementSize.parse(configuration.elementsize) });
    } else if (compressor) {
      filters.push({ kind: compressor, parameter: Math.max(0, BLOSC_CODECS.indexOf(String(configuration.cname))) });
      isCompressed = true;
    } else throw unsupported(file, `the codec ${name}${isCompressed ? " after a compressor" : ""}`);
  }
  return { bigEndian, filters, hasChecksum, storedAxes };
}

/** As it would be stored. A float may be given by its name or by its bits. */
function fillOf(value: z.output<typeof fillValue>, dtype: Dtype, isFloat16: boolean, bigEndian: boolean): Uint8Array {
  const bits = new RegExp(`^0x([0-9a-f]{${2 * sizeOf(dtype)}})$`, "i").exec(String(value))?.[1];
  const number = isFloat16 ? Float16Array.of(Number(value)) : fromFloat64(dtype, Float64Array.of(Number(value)));
  const bytes = bits ? Buffer.from(bits, "hex").reverse() : bytesOf(number);
  if (bigEndian) swapBytes(bytes, sizeOf(dtype));
  return bytes;
}

function fromVersion2(file: string, shape: readonly number[], document: unknown): ArrayMetadata {
  const {
    chunks,
    dtype: code,
    order,
    filters,
    compressor,
    fill_value,
    dimension_separator,
  } = VERSION_2.parse(document);
  const isFloat16 = code.slice(1) === "f2";
  const dtype = isFloat16
    ? "uint16"
    : code === "|b1"
      ? "uint8"
      : DTYPES.find((each) => `${each[0]}${sizeOf(each)}` === code.slice(1));
  if (!dtype) throw unsupported(file, `the dtype ${code}`);
  const axes = [...shape.keys()];
  const coding = codingOf(
    file,
    [
      { name: "transpose", configuration: { order: order === "F" ? axes.toReversed() : axes } },
      { name: "bytes", configuration: { endian: code[0] === ">" ? "big" : "little" } },
      ...(filters ?? []),
      ...(compressor ? [compressor] : []),
    ],
    shape.length,
  );
  const fill = fillOf(fill_value, dtype, isFloat16, coding.bigEndian);
  const keys = { keyStart: [], separator: dimension_separator ?? "." };
  return { ...coding, ...keys, dtype, isFloat16, fill, shape, chunkShape: chunks, itemShape: chunks };
}

function fromVersion3(file: string, shape: readonly number[], document: unknown): ArrayMetadata {
  const { data_type, chunk_grid, chunk_key_encoding, codecs, fill_value, storage_transformers } =
    VERSION_3.parse(document);
  const isFloat16 = data_type.name === "float16";
  const dtype = isFloat16
    ? "uint16"
    : data_type.name === "bool"
      ? "uint8"
      : DTYPES.find((each) => each === data_type.name);
  if (!dtype) throw unsupported(file, `the dtype ${data_type.name}`);
  if (chunk_grid.name !== "regular") throw unsupported(file, `a ${chunk_grid.name} grid of chunks`);
  if (storage_transformers.length > 0) throw unsupported(file, "a storage transformer");
  const itemShape = lengths.parse(chunk_grid.configuration.chunk_shape);
  const isSharded = codecs.length === 1 && codecs[0].name === "sharding_indexed";
  const sharding = isSharded ? SHARDING.parse(codecs[0].configuration) : undefined;
  const coding = codingOf(file, sharding?.codecs ?? codecs, shape.length);
  const index = sharding && codingOf(file, sharding.index_codecs, 0);
  if (index?.filters.length) throw unsupported(file, "a compressed index of its shards");
  const isDefault = chunk_key_encoding.name === "default";
  return {
    ...coding,
    dtype,
    isFloat16,
    fill: fillOf(fill_value, dtype, isFloat16, coding.bigEndian),
    shape,
    itemShape,
    chunkShape: sharding?.chunk_shape ?? itemShape,
    shardIndex: index && { ...index, isFirst: sharding.index_location === "start" },
    keyStart: isDefault ? ["c"] : [],
    separator: chunk_key_encoding.configuration?.separator ?? (isDefault ? "/" : "."),
  };
}

/** Undefined if the document is not that of a sound array of this shape. */
export function arrayMetadata(file: string, shape: readonly number[], document: object): ArrayMetadata | undefined {
  try {
    const metadata = ("node_type" in document ? fromVersion3 : fromVersion2)(file, shape, document);
    const { chunkShape, itemShape } = metadata;
    const hasEachAxis = chunkShape.length === shape.length && itemShape.length === shape.length;
    return hasEachAxis && itemShape.every((length, axis) => length % chunkShape[axis] === 0) ? metadata : undefined;
  } catch (error) {
    if (error instanceof z.core.$ZodError) return undefined;
    throw error;
  }
}
