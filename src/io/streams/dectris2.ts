// Dectris's Stream V2: one CBOR map for each message. See stream_v2/README.md in Dectris's documentation.
import type { Dtype } from "../../core/arrays.ts";
import { messageOf } from "../../core/errors.ts";
import { area } from "../../core/geometry.ts";
import { decodeChunk } from "../codecs/chunk.ts";
import { ARRAY, BYTES, CborCursor, MAP, TAG, TEXT, UNSIGNED } from "./cbor.ts";
import { type Compression, checkChunk, dectrisKind } from "./dectris.ts";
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

export const SELF_DESCRIBED = 55799;
export const MULTIDIMENSIONAL = 40;
export const COMPRESSED = 56500;
/** The tags of RFC 8746's little-endian arrays. */
export const TYPED_ARRAYS: Readonly<Record<number, Dtype>> = { 64: "uint8", 69: "uint16", 70: "uint32" };
const MOST_CHANNELS = 8;

class Messages {
  readonly #listener: Listener;
  readonly #cursor = new CborCursor();
  readonly #spans = new Int32Array(2 * MOST_CHANNELS);
  #kind: FrameKind | undefined;
  #hasUnderstood = false;
  /** Of the array that was read last. */
  readonly #array = { rows: 0, cols: 0, dtype: "uint8" as Dtype, compression: undefined as Compression };

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  read(bytes: Buffer, spans: Int32Array): void {
    if (!this.#hasUnderstood && holdsText(bytes, spans[0], '{"'))
      throw new WrongProtocol("this is Dectris's Stream V1, which dectris1:// reads");
    const cursor = this.#cursor;
    cursor.over(bytes, spans[0], spans[1]);
    if (cursor.nextType === TAG) demand(cursor.read(TAG) === SELF_DESCRIBED, "it is not a message of Stream V2");
    const count = cursor.read(MAP);
    cursor.read(TEXT);
    demand(count > 0 && cursor.was("type"), "it does not begin with its type");
    cursor.read(TEXT);
    if (cursor.was("image")) this.#image(count);
    else if (cursor.was("start")) this.#start(count);
    else if (cursor.was("end")) this.#listener.end(this.#fields(count).numbers.get("series_id"));
    else throw new Malformed(`its type is "${cursor.lastText()}"`);
    this.#hasUnderstood = true;
  }

  /** Leaves the cursor's last string on its bytes. */
  #readArray(): void {
    const cursor = this.#cursor;
    const array = this.#array;
    const isImage = cursor.read(TAG) === MULTIDIMENSIONAL && cursor.read(ARRAY) === 2 && cursor.read(ARRAY) === 2;
    demand(isImage, "its data is not an array of rows and columns");
    array.rows = cursor.read(UNSIGNED);
    array.cols = cursor.read(UNSIGNED);
    array.dtype = TYPED_ARRAYS[cursor.read(TAG)];
    demand(array.dtype, "its pixels are not unsigned integers of 8, 16 or 32 bits");
    array.compression = undefined;
    if (cursor.nextType === TAG) {
      demand(cursor.read(TAG) === COMPRESSED && cursor.read(ARRAY) === 3, "its data has an unknown tag");
      cursor.read(TEXT);
      if (cursor.was("bslz4")) array.compression = "bitshuffle-lz4";
      else if (cursor.was("lz4")) array.compression = "lz4";
      else throw new Malformed(`its compression is "${cursor.lastText()}", and not bslz4 or lz4`);
      cursor.skip();
    }
    cursor.read(BYTES);
  }

  #kindOfArray(channels: string[]): FrameKind {
    const { rows, cols, dtype, compression } = this.#array;
    return dectrisKind([rows, cols], dtype, compression, channels);
  }

  #arrayIsOf({ detectorShape, dtype, filters }: FrameKind): boolean {
    const array = this.#array;
    const isSameShape = array.rows === detectorShape[0] && array.cols === detectorShape[1];
    return isSameShape && array.dtype === dtype && array.compression === filters[0]?.kind;
  }

  /** Fills the spans. False, with the cursor somewhere inside, unless the channels are of this kind. */
  #readChannels(kind: FrameKind): boolean {
    const cursor = this.#cursor;
    const count = cursor.read(MAP);
    let channel = 0;
    for (; cursor.hasMore(channel, count); channel++) {
      cursor.read(TEXT);
      if (channel === kind.channels.length || !cursor.was(kind.channels[channel])) return false;
      this.#readArray();
      if (!this.#arrayIsOf(kind)) return false;
      checkChunk(kind, cursor.bytes, cursor.stringAt, cursor.at);
      this.#spans[2 * channel] = cursor.stringAt;
      this.#spans[2 * channel + 1] = cursor.at;
    }
    return channel === kind.channels.length;
  }

  #eachChannel(visit: (name: string) => void): void {
    const cursor = this.#cursor;
    for (let done = 0, count = cursor.read(MAP); cursor.hasMore(done, count); done++) {
      demand(done < MOST_CHANNELS, "it has too many channels");
      cursor.read(TEXT);
      const name = cursor.lastText();
      this.#readArray();
      visit(name);
    }
  }

  #readData(): FrameKind {
    const cursor = this.#cursor;
    const start = cursor.at;
    if (this.#kind && this.#readChannels(this.#kind)) return this.#kind;
    cursor.at = start;
    const channels: string[] = [];
    this.#eachChannel((name) => channels.push(name));
    demand(channels.length > 0, "it has no channel");
    const kind = this.#kindOfArray(channels);
    cursor.at = start;
    demand(this.#readChannels(kind), "its channels differ in size, type or compression");
    this.#kind = kind;
    return kind;
  }

  #image(count: number): void {
    const cursor = this.#cursor;
    let seriesId: number | undefined;
    let number = -1;
    let kind: FrameKind | undefined;
    for (let done = 1; cursor.hasMore(done, count); done++) {
      cursor.read(TEXT);
      if (cursor.was("series_id")) seriesId = cursor.read(UNSIGNED);
      else if (cursor.was("image_id")) number = cursor.read(UNSIGNED);
      else if (cursor.was("data")) kind = this.#readData();
      else cursor.skip();
    }
    demand(kind && number >= 0 && number <= Number.MAX_SAFE_INTEGER, "its image has no number, or no data");
    this.#listener.frame(seriesId, number, kind, cursor.bytes, this.#spans);
  }

  #mask(): Uint8Array {
    const { bytes, stringAt, at } = this.#cursor;
    const kind = this.#kindOfArray([]);
    demand(kind.dtype === "uint32", "its pixel mask is not of 32 bits");
    checkChunk(kind, bytes, stringAt, at);
    try {
      const stored = Uint8Array.from(bytes.subarray(stringAt, at));
      return decodeChunk(stored, kind.filters, 0, 4, 4 * area(kind.detectorShape));
    } catch (error) {
      throw new Malformed(`its pixel mask cannot be decoded: ${messageOf(error)}`);
    }
  }

  #fields(count: number): { numbers: Map<string, number | undefined>; masks: Map<string, Uint8Array>; model?: string } {
    const cursor = this.#cursor;
    const fields = { numbers: new Map(), masks: new Map(), model: undefined as string | undefined };
    for (let done = 1; cursor.hasMore(done, count); done++) {
      cursor.read(TEXT);
      const name = cursor.lastText();
      if (name === "pixel_mask" && cursor.nextType === MAP)
        this.#eachChannel((channel) => fields.masks.set(channel, this.#mask()));
      else if (name === "detector_description" && cursor.nextType === TEXT) {
        cursor.read(TEXT);
        fields.model = cursor.lastText();
      } else if (NUMBERS.includes(name)) fields.numbers.set(name, cursor.number());
      else cursor.skip();
    }
    return fields;
  }

  #start(count: number): void {
    const { numbers, masks, model } = this.#fields(count);
    const [id, frameCount, energyEv, saturation, frameSeconds] = NUMBERS.map((name) => numbers.get(name));
    this.#listener.start({
      id,
      frameCount: positive(frameCount),
      pixelMasks: masks,
      energyEv: positive(energyEv),
      saturation: positive(saturation),
      frameSeconds: positive(frameSeconds),
      description: model,
    });
  }
}

const NUMBERS = ["series_id", "number_of_images", "incident_energy", "saturation_value", "frame_time"];

export const openDectris2: OpenParser = (listener, send) => {
  const messages = new Messages(listener);
  return new PullParser(
    (bytes, spans) => messages.read(bytes, spans),
    (cause) => listener.refuse(cause),
    send,
  );
};
