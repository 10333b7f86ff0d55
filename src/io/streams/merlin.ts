// Merlin's data port: "MPX,", ten digits of length, a comma that they count, and then a .hdr or a frame of a .mib.
import { StemkitError } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { headerField, LONGEST_HEADER_BYTES, mibFrame } from "../formats/merlin.ts";
import {
  demand,
  type FrameKind,
  holdsText,
  type Listener,
  Malformed,
  MOST_MESSAGE_BYTES,
  type OpenParser,
  type Parser,
  tooLong,
  WrongProtocol,
} from "./protocol.ts";

const MARK = "MPX,";
const PREFIX_BYTES = 15;
/** A frame's number has six digits. */
const NUMBERS = 1e6;

class MerlinParser implements Parser {
  readonly #listener: Listener;
  readonly #span = new Int32Array(2);
  #depth: number | undefined;
  #known: { readonly fields: string; readonly kind: FrameKind; readonly bytes: number } | undefined;
  #lastNumber = 0;
  #isFirst = true;
  /** Between damage and the next message. */
  #isLost = false;

  constructor(listener: Listener) {
    this.#listener = listener;
  }

  take(bytes: Buffer): number {
    if (this.#isFirst && bytes[0] === 0xff && bytes[9] === 0x7f)
      throw new WrongProtocol("this is a ZeroMQ socket, which dectris:// and dectris1:// read");
    let at = 0;
    while (at + PREFIX_BYTES <= bytes.length) {
      this.#isFirst = false;
      const length = Number(/^MPX,(\d{10}),$/.exec(bytes.toString("latin1", at, at + PREFIX_BYTES))?.[1]);
      if (!(length > 0 && length <= MOST_MESSAGE_BYTES)) {
        if (!this.#isLost)
          this.#listener.refuse(length > 0 ? tooLong(length) : "it does not begin with MPX and a length");
        this.#isLost = true;
        const next = bytes.indexOf(MARK, at + 1);
        at = next < 0 ? bytes.length - MARK.length : next;
        continue;
      }
      const end = at + PREFIX_BYTES - 1 + length;
      if (end > bytes.length) break;
      this.#isLost = false;
      try {
        this.#read(bytes, at + PREFIX_BYTES, end);
      } catch (error) {
        if (!(error instanceof Malformed)) throw error;
        this.#listener.refuse(error.message);
      }
      at = end;
    }
    return at;
  }

  #read(bytes: Buffer, start: number, end: number): void {
    if (end - start > 3 && holdsText(bytes, start, "HDR")) {
      demand(end - start <= LIMITS.headerBytes / 2, "its header is too long");
      this.#header(bytes.toString("latin1", start, end));
      return;
    }
    const header = bytes.toString("latin1", start, Math.min(end, start + LONGEST_HEADER_BYTES));
    const [, digits, fields] = /^MQ1,(\d{1,12}),((?:[^,]*,){6})/.exec(header) ?? [];
    demand(digits, "it is neither Merlin's header nor one of its frames");
    if (this.#known?.fields !== fields) this.#known = { fields, ...this.#kindOf(header) };
    demand(end - start === this.#known.bytes, "its frame does not have the size that it states");
    const laps = digits.length > 6 ? 0 : Math.max(0, Math.round((this.#lastNumber - Number(digits)) / NUMBERS));
    const number = Number(digits) + laps * NUMBERS;
    demand(number > 0, "its frame's number is 0, though Merlin counts from 1");
    this.#lastNumber = number;
    this.#span[0] = start;
    this.#span[1] = end;
    this.#listener.frame(undefined, number - 1, this.#known.kind, bytes, this.#span);
  }

  #kindOf(header: string): { kind: FrameKind; bytes: number } {
    try {
      const { detectorShape, dtype, bigEndian, packed, offset, stride } = mibFrame("", header, this.#depth);
      const filters = packed?.filters ?? [];
      return { kind: { detectorShape, dtype, bigEndian, filters, headerBytes: offset, channels: [""] }, bytes: stride };
    } catch (error) {
      throw error instanceof StemkitError ? new Malformed(error.reason.replace("first ", "")) : error;
    }
  }

  #header(text: string): void {
    this.#depth = headerField(text, "Counter Depth");
    this.#known = undefined;
    this.#lastNumber = 0;
    const saturation = this.#depth && this.#depth <= 24 ? 2 ** this.#depth - 1 : undefined;
    this.#listener.start({ frameCount: headerField(text, "Frames in Acquisition"), saturation, description: text });
  }
}

export const openMerlin: OpenParser = (listener) => new MerlinParser(listener);
