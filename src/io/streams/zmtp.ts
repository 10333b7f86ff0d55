// ZeroMQ's wire protocol, ZMTP 3.0 without security (rfc.zeromq.org/spec/23), as far as PUSH and PULL need it.
// The zeromq package does not run under Bun, and libzmq would have to be installed.
import { demand, holdsText, Malformed, MOST_MESSAGE_BYTES, type Parser, tooLong, WrongProtocol } from "./protocol.ts";

const GREETING_BYTES = 64;
const MORE = 1;
const LONG = 2;
const COMMAND = 4;
/** Dectris's longest message has nine. */
const MOST_PARTS = 64;

/** What goes before a part of this many bytes. */
export function partHeader(length: number, isLast: boolean, flags = 0): Buffer {
  const isLong = length > 255;
  const header = Buffer.alloc(isLong ? 9 : 2, length & 255);
  header[0] = flags | (isLast ? 0 : MORE) | (isLong ? LONG : 0);
  if (isLong) header.writeBigUInt64BE(BigInt(length), 1);
  return header;
}

function command(name: string, data: string): Buffer {
  const body = Buffer.from(String.fromCharCode(name.length) + name + data, "latin1");
  return Buffer.concat([partHeader(body.length, true, COMMAND), body]);
}

export function greeting(): Buffer {
  return Buffer.from("\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".padEnd(GREETING_BYTES, "\0"), "latin1");
}

export function ready(socketType: "PULL" | "PUSH"): Buffer {
  return command("READY", `\x0bSocket-Type\0\0\0\x04${socketType}`);
}

/** Part i lies from `spans[2i]` to `spans[2i + 1]`. It throws `Malformed` to refuse the message. */
export type MessageReader = (bytes: Buffer, spans: Int32Array, parts: number) => void;

export class PullParser implements Parser {
  readonly #read: MessageReader;
  readonly #refuse: (cause: string) => void;
  readonly #send: (bytes: Uint8Array) => void;
  readonly #spans = new Int32Array(2 * MOST_PARTS);
  #isGreeted = false;

  constructor(read: MessageReader, refuse: (cause: string) => void, send: (bytes: Uint8Array) => void) {
    this.#read = read;
    this.#refuse = refuse;
    this.#send = send;
    send(greeting());
  }

  take(bytes: Buffer): number {
    let at = this.#isGreeted ? 0 : this.#takeGreeting(bytes);
    while (this.#isGreeted) {
      const end = this.#takeMessage(bytes, at);
      if (end === at) break;
      at = end;
    }
    return at;
  }

  #takeGreeting(bytes: Buffer): number {
    if (holdsText(bytes, 0, "M")) throw new WrongProtocol("this looks like Merlin's data port, which merlin:// reads");
    if (bytes[0] < 0xff || bytes[9] % 2 === 0 || bytes[10] < 3) throw new WrongProtocol("it does not speak ZeroMQ 3");
    if (bytes.length < GREETING_BYTES) return 0;
    if (!holdsText(bytes, 12, "NULL\0")) throw new WrongProtocol("its ZeroMQ socket asks for a password or a key");
    this.#isGreeted = true;
    this.#send(ready("PULL"));
    return GREETING_BYTES;
  }

  /** Returns `start` if the message is not whole yet. */
  #takeMessage(bytes: Buffer, start: number): number {
    const spans = this.#spans;
    for (let at = start, parts = 1; ; parts++) {
      const flags = bytes[at];
      const body = at + (flags & LONG ? 9 : 2);
      if (body > bytes.length) return start;
      demand(flags < 8 && !(flags & COMMAND && (flags & MORE || parts > 1)), "its ZeroMQ framing is damaged");
      demand(parts <= MOST_PARTS, "it has too many parts");
      at = body + (flags & LONG ? bytes.readUInt32BE(at + 1) * 2 ** 32 + bytes.readUInt32BE(at + 5) : bytes[at + 1]);
      if (at - start > MOST_MESSAGE_BYTES) throw new Malformed(tooLong(at - start));
      if (at > bytes.length) return start;
      spans[2 * parts - 2] = body;
      spans[2 * parts - 1] = at;
      if (flags & MORE) continue;
      if (flags & COMMAND) this.#obey(bytes.toString("latin1", body, Math.min(at, body + 1024)));
      else this.#deliver(bytes, parts);
      return at;
    }
  }

  #deliver(bytes: Buffer, parts: number): void {
    try {
      this.#read(bytes, this.#spans, parts);
    } catch (error) {
      if (!(error instanceof Malformed) || error instanceof WrongProtocol) throw error;
      this.#refuse(error.message);
    }
  }

  #obey(text: string): void {
    // After its name, a ping has two bytes of patience, and then what is to be echoed.
    if (text.startsWith("\x04PING")) this.#send(command("PONG", text.slice(7, 23)));
    if (text.startsWith("\x05ERROR")) throw new WrongProtocol(`it turned the connection down (${text.slice(7)})`);
    const socketType = text.startsWith("\x05READY") && /Socket-Type.{4}([A-Z]+)/is.exec(text)?.[1];
    if (socketType && socketType !== "PUSH") throw new WrongProtocol(`its ZeroMQ socket is ${socketType}, not PUSH`);
  }
}
