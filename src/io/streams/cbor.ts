// A cursor over CBOR (RFC 8949). A library would build objects for every frame, and there are 8 µs for each in all.
import { demand, holdsText } from "./protocol.ts";

export const UNSIGNED = 0;
export const BYTES = 2;
export const TEXT = 3;
export const ARRAY = 4;
export const MAP = 5;
export const TAG = 6;
const SIMPLE = 7;

const NAMES = ["a whole number", "", "bytes", "text", "an array", "a map", "a tag"];
const UNCOUNTED = 31;
const BREAK = 0xff;
const DEEPEST = 64;
const CUT_SHORT = "its CBOR is cut short";

export class CborCursor {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  #end = 0;
  /** Where the last string began. It ends at `at`. */
  stringAt = 0;

  over(bytes: Buffer, start: number, end: number): void {
    this.bytes = bytes;
    this.at = start;
    this.#end = end;
  }

  get nextType(): number {
    return this.bytes[this.at] >> 5;
  }

  /** A value, a length or a tag's number. Infinite for a length that a break ends. */
  #head(): number {
    const { bytes } = this;
    demand(this.at < this.#end, CUT_SHORT);
    const first = bytes[this.at++];
    const short = first & 31;
    if (short < 24) return short;
    if (short === UNCOUNTED && first >> 5 >= BYTES && first >> 5 <= MAP) return Number.POSITIVE_INFINITY;
    demand(short < 28, "it is not CBOR");
    const end = this.at + (1 << (short - 24));
    demand(end <= this.#end, CUT_SHORT);
    let value = 0;
    while (this.at < end) value = value * 256 + bytes[this.at++];
    return value;
  }

  /** The next item's head. A string is passed too. */
  read(type: number): number {
    if (this.at < this.#end && this.nextType !== type) demand(false, `its CBOR lacks ${NAMES[type]} where one belongs`);
    const value = this.#head();
    if (type === BYTES || type === TEXT) this.#pass(value);
    return value;
  }

  #pass(length: number): void {
    demand(length <= this.#end - this.at, CUT_SHORT);
    this.stringAt = this.at;
    this.at += length;
  }

  /** Whether an array or a map of `count` entries has another after `done`. */
  hasMore(done: number, count: number): boolean {
    if (count !== Number.POSITIVE_INFINITY || this.bytes[this.at] !== BREAK) return done < count;
    demand(this.at++ < this.#end, CUT_SHORT);
    return false;
  }

  /** Of the string that was just read. */
  was(text: string): boolean {
    return this.at - this.stringAt === text.length && holdsText(this.bytes, this.stringAt, text);
  }

  lastText(): string {
    return this.bytes.toString("latin1", this.stringAt, Math.min(this.at, this.stringAt + 256));
  }

  /** Undefined, and passed over, if the item is no number. */
  number(): number | undefined {
    const { bytes, at } = this;
    if (this.nextType === UNSIGNED) return this.#head();
    this.skip();
    if (bytes[at] === 0xf9) return new DataView(bytes.buffer, bytes.byteOffset).getFloat16(at + 1);
    if (bytes[at] === 0xfa) return bytes.readFloatBE(at + 1);
    return bytes[at] === 0xfb ? bytes.readDoubleBE(at + 1) : undefined;
  }

  skip(depth = 0): void {
    demand(depth < DEEPEST, "its CBOR is nested too deeply");
    const type = this.nextType;
    const count = this.#head();
    if (type < BYTES || type === SIMPLE) return;
    if (type <= TEXT && Number.isFinite(count)) this.#pass(count);
    else {
      const items = type === TAG ? 1 : type === MAP ? 2 * count : count;
      for (let done = 0; this.hasMore(done, items); done++) this.skip(depth + 1);
    }
  }
}
