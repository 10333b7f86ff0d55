// Stays connected to one address, and feeds what comes to the protocol's parser. It sends nothing but ZeroMQ's greeting.
import { connect, type Socket } from "node:net";
import { messageOf, StemkitError, systemCodeOf } from "../../core/errors.ts";
import { type Listener, Malformed, type Parser, WrongProtocol } from "./protocol.ts";
import { type Address, PROTOCOLS } from "./table.ts";

const READ_BYTES = 2 ** 20;
/** As ZeroMQ's own sockets do. */
const RETRY_MS = 100;
/** A pulled cable closes no connection, so the system asks after so much silence. */
const KEEP_ALIVE_MS = 5000;
const NO_SUCH_HOST = ["ENOTFOUND", "EAI_NONAME"];

export interface ConnectionListener extends Listener {
  connected(): void;
  /** Also after each try that fails. */
  disconnected(cause: string): void;
  /** Nothing more will come. */
  fail(error: unknown): void;
}

/** Keeps the start of a message until its end has come. It grows with the bytes that arrive, not with what they claim. */
export class Inbox {
  readonly #parser: Parser;
  #held = Buffer.alloc(0);
  #length = 0;

  constructor(parser: Parser) {
    this.#parser = parser;
  }

  add(bytes: Buffer): void {
    const length = this.#length + bytes.length;
    if (length > this.#held.length) this.#held = Buffer.concat([this.#held.subarray(0, this.#length)], 2 * length);
    this.#held.set(bytes, this.#length);
    const taken = this.#parser.take(this.#held.subarray(0, length));
    if (taken > 0) this.#held.copyWithin(0, taken, length);
    this.#length = length - taken;
  }
}

export class Connection implements Disposable {
  readonly #address: Address;
  readonly #listener: ConnectionListener;
  readonly #buffer = Buffer.alloc(READ_BYTES);
  #socket: Socket | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;
  #isClosed = false;

  constructor(address: Address, listener: ConnectionListener) {
    this.#address = address;
    this.#listener = listener;
    this.#connect();
  }

  #fail(error: unknown): void {
    this[Symbol.dispose]();
    this.#listener.fail(error);
  }

  #connect(): void {
    const { protocol, host, port } = this.#address;
    const details = { file: `${protocol}://${host}:${port}`, nextStep: "Check the address" };
    let cause = "the detector closed it";
    let inbox: Inbox;
    const callback = (length: number): boolean => {
      try {
        if (!socket.destroyed) inbox.add(this.#buffer.subarray(0, length));
      } catch (error) {
        if (error instanceof WrongProtocol) this.#fail(new StemkitError("unsupported", error.message, details));
        else if (error instanceof Malformed) this.#listener.refuse(error.message);
        else this.#fail(error);
        cause = "it was closed, to find the start of the next message";
        socket.destroy();
      }
      return true;
    };
    const socket = connect({ host, port, onread: { buffer: this.#buffer, callback } }, () => {
      socket.setKeepAlive(true, KEEP_ALIVE_MS);
      inbox = new Inbox(PROTOCOLS[protocol].open(this.#listener, (bytes) => socket.write(bytes)));
      this.#listener.connected();
    });
    this.#socket = socket;
    socket.on("error", (error: NodeJS.ErrnoException) => {
      const code = systemCodeOf(error) ?? error.code ?? "";
      if (NO_SUCH_HOST.includes(code)) this.#fail(new StemkitError("not-found", "there is no such host", details));
      cause = code === "ECONNREFUSED" ? "nothing listens there yet" : messageOf(error);
    });
    socket.on("close", () => {
      if (this.#isClosed) return;
      this.#retry = setTimeout(() => this.#connect(), RETRY_MS);
      this.#listener.disconnected(cause);
    });
  }

  [Symbol.dispose](): void {
    this.#isClosed = true;
    clearTimeout(this.#retry);
    this.#socket?.destroy();
  }
}
