// The bytes that a detector sends, for playing an acquisition as a stream.
import { sizeOf } from "../../core/arrays.ts";
import type { Pair } from "../../core/geometry.ts";
import { ARRAY, BYTES, MAP, TAG, TEXT, UNSIGNED } from "../../io/streams/cbor.ts";
import { COMPRESSED, MULTIDIMENSIONAL, SELF_DESCRIBED, TYPED_ARRAYS } from "../../io/streams/dectris2.ts";
import type { ProtocolName } from "../../io/streams/table.ts";
import { partHeader } from "../../io/streams/zmtp.ts";

export interface Played {
  readonly id: number;
  readonly frameCount: number;
  readonly rowLength: number;
  readonly detectorShape: Pair;
  readonly dtype: "uint8" | "uint16" | "uint32";
  /** A little-endian uint32 for each pixel. */
  readonly mask?: Uint8Array;
  readonly energyEv?: number;
}

export interface Messages {
  start(series: Played): Buffer;
  /** `frame` is a chunk of bitshuffle and LZ4 for Dectris, and big-endian pixels for Merlin. */
  image(series: Played, number: number, frame: Uint8Array): Buffer;
  end(series: Played): Buffer;
}

const MODEL = "Played by stemkit";

export function multipart(...parts: (Uint8Array | object)[]): Buffer {
  const bytes = parts.map((part) => (part instanceof Uint8Array ? part : Buffer.from(JSON.stringify(part))));
  return Buffer.concat(bytes.flatMap((part, i) => [partHeader(part.length, i === parts.length - 1), part]));
}

export class Tagged {
  readonly tag: number;
  readonly content: unknown;
  constructor(tag: number, content: unknown) {
    this.tag = tag;
    this.content = content;
  }
}

function head(type: number, value: number): Buffer {
  const size = value < 24 ? 0 : value < 2 ** 8 ? 1 : value < 2 ** 16 ? 2 : 4;
  const bytes = Buffer.alloc(1 + size, (type << 5) | (size === 0 ? value : 24 + Math.log2(size)));
  if (size > 0) bytes.writeUIntBE(value, 1, size);
  return bytes;
}

function* cborOf(value: unknown): Generator<Uint8Array> {
  if (typeof value === "number" && value >>> 0 === value) yield head(UNSIGNED, value);
  else if (typeof value === "number") yield Buffer.of(0xfb, ...Buffer.from(Float64Array.of(value).buffer).reverse());
  else if (typeof value === "string") yield* [head(TEXT, Buffer.byteLength(value)), Buffer.from(value)];
  else if (value instanceof Uint8Array) yield* [head(BYTES, value.length), value];
  else if (value instanceof Tagged) yield* [head(TAG, value.tag), ...cborOf(value.content)];
  else {
    const items = Array.isArray(value) ? value : Object.entries(Object(value)).filter(([, each]) => each !== undefined);
    yield head(Array.isArray(value) ? ARRAY : MAP, items.length);
    for (const item of Array.isArray(value) ? items : items.flat()) yield* cborOf(item);
  }
}

export function cborMessage(type: string, { id }: Pick<Played, "id">, fields: object = {}): Buffer {
  const whole = { type, series_id: id, series_unique_id: String(id), ...fields };
  return multipart(Buffer.concat([...cborOf(new Tagged(SELF_DESCRIBED, whole))]));
}

export function cborArray(shape: Pair, dtype: Played["dtype"], content: unknown): Tagged {
  const tag = Object.keys(TYPED_ARRAYS).find((each) => TYPED_ARRAYS[Number(each)] === dtype);
  return new Tagged(MULTIDIMENSIONAL, [shape, new Tagged(Number(tag), content)]);
}

const dectris: Messages = {
  start: (series) =>
    cborMessage("start", series, {
      channels: ["threshold_1"],
      detector_description: MODEL,
      image_dtype: series.dtype,
      image_size_x: series.detectorShape[1],
      image_size_y: series.detectorShape[0],
      incident_energy: series.energyEv,
      number_of_images: series.frameCount,
      pixel_mask: series.mask && { threshold_1: cborArray(series.detectorShape, "uint32", series.mask) },
    }),
  image(series, number, frame) {
    const chunk = new Tagged(COMPRESSED, ["bslz4", sizeOf(series.dtype), frame]);
    const data = { threshold_1: cborArray(series.detectorShape, series.dtype, chunk) };
    return cborMessage("image", series, { image_id: number, data });
  },
  end: (series) => cborMessage("end", series),
};

const dectris1: Messages = {
  start: ({ id, frameCount, detectorShape: [rows, cols], dtype, mask, energyEv }) =>
    multipart(
      { htype: "dheader-1.0", series: id, header_detail: mask ? "all" : "basic" },
      {
        ...{ description: MODEL, nimages: 1, ntrigger: frameCount, trigger_mode: "exte", photon_energy: energyEv },
        ...{ x_pixels_in_detector: cols, y_pixels_in_detector: rows, bit_depth_image: 8 * sizeOf(dtype) },
      },
      ...(mask ? [{ htype: "dpixelmask-1.0", shape: [cols, rows], type: "uint32" }, mask] : []),
    ),
  image: ({ id, detectorShape: [rows, cols], dtype }, number, frame) =>
    multipart(
      { htype: "dimage-1.0", series: id, frame: number, hash: "" },
      {
        htype: "dimage_d-1.0",
        shape: [cols, rows],
        type: dtype,
        encoding: `bs${8 * sizeOf(dtype)}-lz4<`,
        size: frame.length,
      },
      frame,
      { htype: "dconfig-1.0", start_time: 0, stop_time: 0, real_time: 0 },
    ),
  end: ({ id }) => multipart({ htype: "dseries_end-1.0", series: id }),
};

const DEPTHS = { uint8: 6, uint16: 12, uint32: 24 };
const MERLIN_HEADER_BYTES = 384;

const digits = (value: number, count: number): string => String(value).padStart(count, "0");

function mpx(text: string, pixels: Uint8Array = new Uint8Array()): Buffer {
  return Buffer.concat([Buffer.from(`MPX,${digits(1 + text.length + pixels.length, 10)},${text}`), pixels]);
}

const merlin: Messages = {
  start: ({ frameCount, rowLength, dtype }) =>
    mpx(
      `HDR,\t\r\nCounter Depth (number):\t${DEPTHS[dtype]}\r\nFrames in Acquisition (Number):\t${frameCount}\r\nFrames per Trigger (Number):\t${rowLength}\r\nEnd\t`,
    ),
  image({ detectorShape: [rows, cols], dtype }, number, frame) {
    const now = new Date().toISOString().slice(0, -1);
    const frameFields = [
      digits((number + 1) % 1e6, 6),
      digits(MERLIN_HEADER_BYTES, 5),
      "01",
      digits(cols, 4),
      digits(rows, 4),
    ];
    const settings = `   1x1,01,${now.replace("T", " ")}000,0.001000,0,0,0,${"0.000000E+0,".repeat(8)}3RX,${"000,".repeat(27)}`;
    const header = `MQ1,${frameFields},U${digits(8 * sizeOf(dtype), 2)},${settings}MQ1A,${now}000000Z,1000000ns,${DEPTHS[dtype]},`;
    return mpx(header.padEnd(MERLIN_HEADER_BYTES, "\0"), frame);
  },
  end: () => Buffer.alloc(0),
};

export const MESSAGES: Readonly<Record<ProtocolName, Messages>> = { dectris, dectris1, merlin };
