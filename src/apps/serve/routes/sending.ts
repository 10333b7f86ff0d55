// Answers that hold bytes. A large one stays in memory for as long as its client takes, so it counts until then.
import type { Context } from "hono";
import { packageVersion } from "../../../../ffi/package.ts";
import { bytesOf } from "../../../core/arrays.ts";
import { collectIfTight } from "../../../core/garbage.ts";
import { type encodeNpy, npyHeader } from "../../../core/npy.ts";
import { asciiJson } from "../../../core/text.ts";
import { type Memory, MIB } from "../memory.ts";

/** A socket on loopback takes this much at once, so an answer of this size waits for no one. */
const AT_ONCE_BYTES = 2.5 * MIB;
const PIECE_BYTES = MIB / 2;

export interface Content {
  readonly parts: readonly Uint8Array[];
  readonly headers: Readonly<Record<string, string>>;
}

export function bytes(contents: Uint8Array, type: string): Content {
  return { parts: [contents], headers: { "Content-Type": type } };
}

export function npy({ dtype, shape, data }: Parameters<typeof encodeNpy>[0], provenance: object): Content {
  const ascii = asciiJson({ stemkit: packageVersion, ...provenance });
  const headers = { "Content-Type": "application/octet-stream", "Stemkit-Provenance": ascii };
  return { parts: [npyHeader(dtype, shape), bytesOf(data)], headers };
}

function* piecesOf(parts: readonly Uint8Array[]): Generator<Uint8Array> {
  for (const part of parts)
    for (let at = 0; at < part.length; at += PIECE_BYTES) yield part.subarray(at, at + PIECE_BYTES);
}

export function send({ req }: Context, memory: Memory, { parts, headers }: Content): Response {
  const length = parts.reduce((total, part) => total + part.length, 0);
  collectIfTight();
  if (length <= AT_ONCE_BYTES) return new Response(Buffer.concat(parts), { headers });
  const { method, signal } = req.raw;
  signal.throwIfAborted();
  if (method === "HEAD") return new Response(null, { headers });
  const room = memory.reserve(length, "This answer");
  const release = (): void => room.reserve(0);
  signal.addEventListener("abort", release);
  const pieces = piecesOf(parts);
  function pull(stream: ReadableStreamDefaultController): void {
    const { done, value } = pieces.next();
    if (done) {
      release();
      stream.close();
    } else stream.enqueue(value);
  }
  return new Response(new ReadableStream({ pull, cancel: release }), { headers });
}
