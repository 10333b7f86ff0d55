// What the page shows: the newest scan as it arrives, and the focus of those before it.
import { setTimeout } from "node:timers/promises";
import type { Mask } from "../../analyses/reductions/masks.ts";
import type { NdArray } from "../../core/arrays.ts";
import { News } from "./arriving.ts";
import type { LiveScan } from "./live.ts";
import type { Notice } from "./options.ts";
import type { Picture, Ring, State } from "./page/protocol.ts";
import type { PartialResult } from "./preview.ts";
import { recordOf, type ScanRecord } from "./summary.ts";

const KEPT_SCANS = 100;
const KEPT_NOTICES = 5;
/** A larger image is thinned, as no panel could show more. */
const LONGEST_SIDE = 512;
/** A page that hears nothing asks again, and so learns that the rate has fallen. */
const LONGEST_WAIT_MS = 1000;
const RATE_MS = 1000;
/** iDPC is a transform of the whole scan, and may take this share of the time. */
const DPC_SHARE = 0.1;

function pictureOf({ shape, data }: NdArray, longest: number = LONGEST_SIDE): Picture {
  const step = Math.ceil(Math.max(...shape) / longest);
  const [rows, cols] = shape.map((side) => Math.ceil(side / step));
  const values = new Float32Array(rows * cols);
  for (let row = 0; row < rows; row++)
    for (let col = 0; col < cols; col++) values[row * cols + col] = data[step * (row * shape[1] + col)] as number;
  return { shape: [rows, cols], values };
}

function ringsOf({ detectors, disk }: PartialResult): Ring[] {
  return Object.entries(detectors).map(([name, mask]) => {
    const { center: [row, col] = [disk.row, disk.col], radiusPx, innerPx = 0, outerPx = radiusPx } = Object(mask);
    return { name, row, col, inner: innerPx, outer: outerPx };
  });
}

export class Monitor {
  readonly #source: string;
  readonly #news = new News();
  #version = 0;
  #scan: LiveScan | undefined;
  #partial: PartialResult | undefined;
  #followed: LiveScan | undefined;
  #dpc: { of?: PartialResult; pictures: Record<string, Picture>; nextAt: number } = { pictures: {}, nextAt: 0 };
  #focus: { readonly name: string; readonly phase: Picture } | undefined;
  #finished: ScanRecord[] = [];
  #notices: (Notice & { time: number })[] = [];
  #unfinished = 0;
  #framesBefore = 0;
  #counts: { readonly at: number; readonly frames: number }[] = [];
  /** Those that were drawn before the first scan. */
  #detectors: Record<string, Mask> | undefined;

  constructor(source: string) {
    this.#source = source;
  }

  #changed(): void {
    this.#version++;
    this.#news.tell();
  }

  async changeFrom(version: number): Promise<void> {
    if (version === this.#version) await Promise.race([this.#news.next, setTimeout(LONGEST_WAIT_MS)]);
  }

  notice(notice: Notice): void {
    this.#notices = [...this.#notices, { ...notice, time: Date.now() }].slice(-KEPT_NOTICES);
    this.#changed();
  }

  watch(scan: LiveScan): void {
    if (!this.#scan) scan.setDetectors(this.#detectors);
    this.#framesBefore += this.#scan?.frames ?? 0;
    this.#scan = scan;
    this.#partial = undefined;
    this.#unfinished++;
    scan.done.then((finished) => {
      const { name, focus } = finished;
      if (focus) this.#focus = { name, phase: pictureOf(focus.arrays.phase) };
      const record = recordOf(finished);
      const earlier = this.#finished.map((each) => ({ ...each, warnings: [] }));
      this.#finished = [...earlier, { ...record, missingRuns: [] }].slice(-KEPT_SCANS);
      this.#unfinished--;
      this.#changed();
    });
    this.#changed();
    this.#follow(scan);
  }

  async #follow(scan: LiveScan): Promise<void> {
    if (this.#followed === scan) return;
    this.#followed = scan;
    for await (const partial of scan) {
      if (scan !== this.#scan) return;
      this.#partial = partial;
      this.#changed();
    }
    if (this.#followed === scan) this.#followed = undefined;
    this.#changed();
  }

  /** Without any, they are those of screening again. */
  setRings(rings: readonly Ring[] | undefined): void {
    const masks = rings?.map(({ name, row, col, inner, outer }): [string, Mask] => [
      name,
      { kind: "annulus", center: [row, col], innerPx: inner, outerPx: outer },
    ]);
    this.#detectors = masks && Object.fromEntries(masks);
    this.#scan?.setDetectors(this.#detectors);
    if (this.#scan) this.#follow(this.#scan);
  }

  #framesPerSecond(): number {
    const now = { at: performance.now(), frames: this.#framesBefore + (this.#scan?.frames ?? 0) };
    const since = this.#counts.findLastIndex(({ at }) => now.at - at >= RATE_MS);
    this.#counts = [...this.#counts.slice(Math.max(0, since)), now];
    const [then] = this.#counts;
    return then === now ? 0 : (1000 * (now.frames - then.frames)) / (now.at - then.at);
  }

  state(): State {
    const [scan, partial] = [this.#scan, this.#partial];
    return {
      version: this.#version,
      source: this.#source,
      notices: this.#notices,
      finished: this.#finished,
      framesPerSecond: this.#framesPerSecond(),
      scansWaiting: this.#unfinished - Number(scan !== undefined && !scan.hasEnded),
      focusOf: this.#focus?.name,
      scan: scan && { name: scan.name, shape: scan.scanShape, frames: scan.frames, hasEnded: scan.hasEnded },
      shown: partial && {
        frames: partial.frames,
        lost: partial.lost,
        meanCountsPerFrame: partial.meanCountsPerFrame,
        countsPerSquareAngstrom: partial.countsPerSquareAngstrom,
        clippedShare: partial.clippedShare,
        detectorShape: [partial.pattern.shape[0], partial.pattern.shape[1]],
        rings: ringsOf(partial),
      },
    };
  }

  #dpcPictures(partial: PartialResult): Record<string, Picture> {
    const began = performance.now();
    if (this.#dpc.of !== partial && (began >= this.#dpc.nextAt || !this.#followed)) {
      const pictures = Object.entries(partial.dpc()).map(([name, image]) => [name, pictureOf(image)]);
      const nextAt = began + (performance.now() - began) / DPC_SHARE;
      this.#dpc = { of: partial, pictures: Object.fromEntries(pictures), nextAt };
    }
    return this.#dpc.pictures;
  }

  /** The SSB image is left out for a page that has that of `focusShown`. */
  pictures(focusShown: string | undefined): Record<string, Picture> {
    const partial = this.#partial;
    const images = Object.entries(partial?.images ?? {}).map(([name, image]) => [`ring:${name}`, pictureOf(image)]);
    return {
      ...(partial && { pattern: pictureOf(partial.pattern), ...this.#dpcPictures(partial) }),
      ...Object.fromEntries(images),
      ...(this.#focus && this.#focus.name !== focusShown && { phase: this.#focus.phase }),
    };
  }
}
