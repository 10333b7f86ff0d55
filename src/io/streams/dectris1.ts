// Dectris's Stream V1: messages of several parts, which are JSON and the bytes that it describes. See SIMPLON's manual.
import { type Dtype, sizeOf } from "../../core/arrays.ts";
import { area } from "../../core/geometry.ts";
import { LIMITS } from "../../core/limits.ts";
import { isRecord } from "../../core/options.ts";
import { CHUNK_HEADER_BYTES, checkChunk, dectrisKind } from "./dectris.ts";
import {
  demand,
  type FrameKind,
  holdsText,
  type Listener,
  Malformed,
  type OpenParser,
  positive,
  WrongProtocol,
} from "./protocol.ts";
import { PullParser } from "./zmtp.ts";

type Fields = Readonly<Record<string, unknown>>;

const CHANNEL = "threshold_1";
const DTYPES: readonly unknown[] = ["uint8", "uint16", "uint32"];
const STREAM_V2_MARK = "\xd9\xd9\xf7";

function jsonIn(bytes: Buffer, spans: Int32Array, part: number): Fields {
  demand(spans[2 * part + 1] - spans[2 * part] <= LIMITS.headerBytes, "its JSON is too long");
  let fields: unknown;
  try {
    fields = JSON.parse(bytes.toString("latin1", spans[2 * part], spans[2 * part + 1]));
  } catch {}
  demand(isRecord(fields), "a part of it is not JSON");
  return fields;
}

const idOf = ({ series }: Fields): number | undefined => (typeof series === "number" ? series : undefined);

/** V1's LZ4 is one bare block. HDF5's filter wants it behind its sizes, and takes a block of the frame's size as plain. */
function framedLz4(block: Buffer, frameBytes: number): Buffer {
  const header = Buffer.alloc(CHUNK_HEADER_BYTES + 4);
  for (const [i, size] of [0, frameBytes, frameBytes, block.length].entries()) header.writeUInt32BE(size, 4 * i);
  demand(block.length !== frameBytes, "its LZ4 block is exactly as long as its frame, which HDF5 cannot store");
  return Buffer.concat([header, block]);
}

class Messages {
  readonly #listener: Listener;
  readonly #span = new Int32Array(2);
  #kind: FrameKind | undefined;
  #encoding: unknown;
  #hasUnderstood = false;
  /** LiberTEM-live's simulator sends the settings after it, as a message of their own. */
  #loneHeader: Fields | undefined;

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  read(bytes: Buffer, spans: Int32Array, parts: number): void {
    if (!this.#hasUnderstood && holdsText(bytes, spans[0], STREAM_V2_MARK))
      throw new WrongProtocol("this is Dectris's Stream V2, which dectris:// reads");
    const first = jsonIn(bytes, spans, 0);
    const loneHeader = this.#loneHeader;
    this.#loneHeader = first.htype === "dheader-1.0" && parts === 1 ? first : undefined;
    if (first.htype === "dimage-1.0") this.#image(first, bytes, spans, parts);
    else if (first.htype === "dheader-1.0") this.#header(first, bytes, spans, parts);
    else if (first.htype === "dseries_end-1.0") this.#listener.end(idOf(first));
    else if (loneHeader && first.htype === undefined) this.#start(loneHeader, first);
    else throw new Malformed("its htype is not one of Stream V1");
    this.#hasUnderstood = true;
  }

  #kindOf({ shape, type, encoding }: Fields): FrameKind {
    demand(Array.isArray(shape) && typeof shape[0] === "number" && typeof shape[1] === "number", "it has no shape");
    const last = this.#kind;
    const isSameShape = last?.detectorShape[0] === shape[1] && last.detectorShape[1] === shape[0];
    if (isSameShape && last.dtype === type && this.#encoding === encoding) return last;
    demand(DTYPES.includes(type), "its pixels are not unsigned integers of 8, 16 or 32 bits");
    const shuffled = `bs${8 * sizeOf(type as Dtype)}-lz4<`;
    demand(
      encoding === shuffled || encoding === "lz4<" || encoding === "<",
      `its encoding is not ${shuffled}, lz4< or <`,
    );
    const compression = encoding === shuffled ? "bitshuffle-lz4" : encoding === "<" ? undefined : "lz4";
    this.#kind = dectrisKind([shape[1], shape[0]], type as Dtype, compression, [CHANNEL]);
    this.#encoding = encoding;
    return this.#kind;
  }

  #image(first: Fields, message: Buffer, spans: Int32Array, parts: number): void {
    const number = first.frame as number;
    demand(parts >= 3 && Number.isSafeInteger(number) && number >= 0, "its image has no number, or no data");
    const kind = this.#kindOf(jsonIn(message, spans, 1));
    const bytes =
      this.#encoding === "lz4<"
        ? framedLz4(message.subarray(spans[4], spans[5]), area(kind.detectorShape) * sizeOf(kind.dtype))
        : message;
    this.#span[0] = bytes === message ? spans[4] : 0;
    this.#span[1] = bytes === message ? spans[5] : bytes.length;
    checkChunk(kind, bytes, this.#span[0], this.#span[1]);
    this.#listener.frame(idOf(first), number, kind, bytes, this.#span);
  }

  #header(first: Fields, bytes: Buffer, spans: Int32Array, parts: number): void {
    const settings = parts > 1 && first.header_detail !== "none" ? jsonIn(bytes, spans, 1) : {};
    const pixelMasks = new Map<string, Uint8Array>();
    // Arrays follow, each behind its description. A user's appendix may come last.
    for (let part = 2; first.header_detail === "all" && part + 1 < parts; part += 2) {
      if (jsonIn(bytes, spans, part).htype !== "dpixelmask-1.0") continue;
      pixelMasks.set(CHANNEL, Uint8Array.from(bytes.subarray(spans[2 * part + 2], spans[2 * part + 3])));
    }
    this.#start(first, settings, pixelMasks);
  }

  #start(first: Fields, settings: Fields, pixelMasks?: Map<string, Uint8Array>): void {
    const { nimages, ntrigger, trigger_mode: mode, description } = settings;
    // With an enabling signal, each trigger makes one frame, whatever nimages says.
    const perTrigger = mode === "exte" || mode === "inte" ? 1 : positive(nimages);
    this.#listener.start({
      id: idOf(first),
      frameCount: perTrigger && positive(perTrigger * (positive(ntrigger) ?? 0)),
      pixelMasks,
      energyEv: positive(settings.incident_energy) ?? positive(settings.photon_energy),
      saturation: positive(settings.countrate_correction_count_cutoff),
      frameSeconds: positive(settings.frame_time),
      description: typeof description === "string" ? description.slice(0, 256) : undefined,
    });
  }
}

export const openDectris1: OpenParser = (listener, send) => {
  const messages = new Messages(listener);
  return new PullParser(
    (bytes, spans, parts) => messages.read(bytes, spans, parts),
    (cause) => listener.refuse(cause),
    send,
  );
};
