// What the server tells the page: the length of some JSON, that JSON, and then the float32 values of its pictures.
import type { Pair } from "../../../core/geometry.ts";
import type { Notice } from "../options.ts";
import type { PartialResult } from "../preview.ts";
import type { ScanRecord } from "../summary.ts";

/** A virtual detector, in pixels. */
export interface Ring {
  readonly name: string;
  readonly row: number;
  readonly col: number;
  readonly inner: number;
  readonly outer: number;
}

export interface Picture {
  readonly shape: Pair;
  readonly values: Float32Array;
}

type Numbers = "frames" | "lost" | "meanCountsPerFrame" | "countsPerSquareAngstrom" | "clippedShare";

export interface State {
  readonly version: number;
  readonly source: string;
  readonly notices: readonly (Notice & { readonly time: number })[];
  readonly finished: readonly ScanRecord[];
  readonly framesPerSecond: number;
  /** Those that have ended, and are yet to be analysed. */
  readonly scansWaiting: number;
  /** The scan that the SSB image is of. */
  readonly focusOf?: string;
  readonly scan?: { readonly name: string; readonly shape?: Pair; readonly frames: number; readonly hasEnded: boolean };
  readonly shown?: Pick<PartialResult, Numbers> & { readonly detectorShape: Pair; readonly rings: readonly Ring[] };
}

export function packed(state: State, pictures: Readonly<Record<string, Picture>>): Blob {
  const shapes = Object.entries(pictures).map(([name, { shape }]) => [name, shape]);
  const text = new TextEncoder().encode(JSON.stringify({ state, shapes }));
  return new Blob([
    Uint32Array.of(text.length),
    text,
    ...Object.values(pictures).map(({ values }) => values as BlobPart),
  ]);
}

export function unpacked(buffer: ArrayBuffer): { state: State; pictures: Map<string, Picture> } {
  let at = 4 + new Uint32Array(buffer, 0, 1)[0];
  const { state, shapes } = JSON.parse(new TextDecoder().decode(buffer.slice(4, at)));
  const pictures = new Map<string, Picture>();
  for (const [name, shape] of shapes as [string, Pair][]) {
    const end = at + 4 * shape[0] * shape[1];
    pictures.set(name, { shape, values: new Float32Array(buffer.slice(at, end)) });
    at = end;
  }
  return { state, pictures };
}
