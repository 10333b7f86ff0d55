// The HTTP API from the browser.
import type { Pair } from "../../../core/geometry.ts";
import type { Refused } from "./protocol.ts";
import { authorization } from "./token.ts";

export class Failure extends Error {
  readonly refused: Refused;

  constructor(refused: Refused) {
    super(refused.message);
    this.refused = refused;
  }
}

export const OFFLINE: Refused = { code: "offline", message: "The server does not answer." };

export function refusedOf(error: unknown): Refused {
  if (error instanceof Failure) return error.refused;
  // A fault of the page's own, which the browser's console should show.
  reportError(error);
  return { code: "internal", message: String(error) };
}

export interface ImageArray {
  readonly shape: Pair;
  readonly values: Float64Array;
  /** As it came, so that saving it is exact. */
  readonly npy: Blob;
  readonly provenance: Readonly<Record<string, unknown>>;
}

// biome-ignore format: a table
const TYPES = {
  u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, f4: Float32Array,
  i1: Int8Array, i2: Int16Array, i4: Int32Array, f8: Float64Array,
};

const BUSY_ATTEMPTS = 10;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

function refusalIn(body: ArrayBuffer, status: number): Refused {
  try {
    return { ...OFFLINE, ...JSON.parse(new TextDecoder().decode(body)).error };
  } catch {
    // Something on the way, such as a proxy, has answered in the server's place.
    return { ...OFFLINE, message: `The server does not answer (status ${status}).` };
  }
}

export async function request(path: string, init: RequestInit = {}): Promise<{ body: ArrayBuffer; headers: Headers }> {
  const lost = (): never => {
    throw new Failure(OFFLINE);
  };
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(`api/v1/${path}`, { ...init, headers: { ...init.headers, ...authorization() } }).catch(
      lost,
    );
    const body = await response.arrayBuffer().catch(lost);
    const { ok, status, headers } = response;
    if (ok) return { body, headers };
    if (!headers.has("Retry-After") || attempt === BUSY_ATTEMPTS) throw new Failure(refusalIn(body, status));
    await sleep(500);
  }
}

/** JSON has null for NaN, and the page has no other use for it. */
export async function json<Value>(path: string, init: RequestInit = {}): Promise<Value> {
  const text = new TextDecoder().decode((await request(path, init)).body);
  return JSON.parse(text, (_, value) => value ?? Number.NaN);
}

/** By halves, which is several times as quick as by BigInt. */
function wideIntegers(body: ArrayBuffer, start: number, type: string): Float64Array {
  const lows = new Uint32Array(body, start);
  const highs = type === "i8" ? new Int32Array(body, start) : lows;
  const values = new Float64Array(lows.length / 2);
  for (let i = 0; i < values.length; i++) values[i] = lows[2 * i] + 2 ** 32 * highs[2 * i + 1];
  return values;
}

export async function fetchArray(path: string, signal?: AbortSignal): Promise<ImageArray> {
  const { body, headers } = await request(path, { signal });
  const start = 10 + new DataView(body).getUint16(8, true);
  const [, type, rows, cols] =
    /'[<|](\w\d)'.*\((\d+), (\d+)/.exec(new TextDecoder().decode(body.slice(10, start))) ?? [];
  const values =
    type[1] === "8" && type !== "f8"
      ? wideIntegers(body, start, type)
      : new Float64Array(new TYPES[type as keyof typeof TYPES](body, start));
  return {
    shape: [Number(rows), Number(cols)],
    values,
    provenance: JSON.parse(headers.get("Stemkit-Provenance") ?? "{}"),
    get npy() {
      return new Blob([body]);
    },
  };
}

export function float32Npy(values: ArrayLike<number>, [rows, cols]: Pair): Blob {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${rows}, ${cols}), }`.padEnd(117);
  return new Blob([Uint8Array.of(0x93), "NUMPY", Uint8Array.of(1, 0, 118, 0), `${header}\n`, new Float32Array(values)]);
}
