// The library's operations on the catalogue's acquisitions, each within the memory that was admitted for it.

import { codeRevision } from "../../../ffi/revision.ts";
import {
  type Dataset,
  load,
  type Mask,
  type NdArray,
  type Pair,
  pattern,
  prepareSsb,
  type Region,
  type ResidentDataset,
  type RunOptions,
  readFrame,
  residentSize,
  type ScreenResult,
  type SsbOptions,
  type SsbResult,
  type SsbSession,
  StemkitError,
  screen,
  virtualImages,
} from "../../../mod.ts";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import { checkRegion } from "../../core/geometry.ts";
import { viewOf } from "../../dataset/dataset.ts";
import type { Result } from "../../dataset/provenance.ts";
import { regionInFile } from "../viewer/regions.ts";
import type { Catalogue, Entry } from "./catalogue.ts";
import { type Lease, type Made, type Making, type Memory, MIB, type Waiting } from "./memory.ts";
import type { JobRequest } from "./requests.ts";

type Size = Awaited<ReturnType<typeof residentSize>>;

/** The library's budgets are for a whole process, of which it sets this much aside. */
const LIBRARY_BYTES = 160 * MIB;

function sizesOf({ inspection: { scanShape = [0, 0], detectorShape = [0, 0], dtype = "float64" } }: Entry): {
  positions: number;
  pixels: number;
  passBytes: number;
} {
  const positions = scanShape[0] * scanShape[1];
  const pixels = detectorShape[0] * detectorShape[1];
  const frameBytes = (pixels * Number(/\d+/.exec(dtype))) / 8;
  // A pass that makes frames holds a block of them, and as much again on its way in and out.
  return { positions, pixels, passBytes: 4 * Math.min(128 * MIB, Math.min(positions, 512) * frameBytes) + 64 * pixels };
}

const residentKey = ({ framesKey }: Entry): string => `resident ${framesKey}`;

const watching = ({ signal, onProgress }: Making): Waiting => ({ signal, onProgress });

/**
 * Reserves `bytes`, and runs with all of them but `keptBack`. Very large chunks cost more to read than the server can
 * tell, so a refusal is answered once with the library's own figure.
 */
async function withinReserve<Value>(
  { reserve }: Pick<Making, "reserve">,
  bytes: number,
  keptBack: number,
  run: (memoryBytes: number) => Promise<Value>,
): Promise<{ value: Value; bytes: number }> {
  async function attempt(reserved: number): Promise<{ value: Value; bytes: number }> {
    reserve(reserved);
    return { value: await run(reserved - keptBack + LIBRARY_BYTES), bytes: reserved };
  }
  return attempt(bytes).catch((error) => {
    if (!(error instanceof StemkitError) || error.neededBytes === undefined) throw error;
    return attempt(error.neededBytes - LIBRARY_BYTES + 2 * keptBack);
  });
}

export function bytesIn({ arrays }: { arrays: object }): number {
  return Object.values(arrays).reduce((total, array: NdArray) => total + array.data.byteLength, 0);
}

export class Workspace {
  readonly #catalogue: Catalogue;
  readonly #memory: Memory;
  readonly #run: Pick<RunOptions, "backend" | "threads">;

  constructor(catalogue: Catalogue, memory: Memory, run: Pick<RunOptions, "backend" | "threads">) {
    this.#catalogue = catalogue;
    this.#memory = memory;
    this.#run = run;
  }

  #hold<Value>(
    key: string,
    entry: Entry,
    what: string,
    waiting: Waiting,
    make: (making: Making) => Promise<Made<Value>>,
  ): Promise<Lease<Value>> {
    return this.#memory.hold(key, `${what} ${entry.path}`, make, waiting);
  }

  residence(entry: Entry): { state: "on disk" | "loading" | "resident"; bytes?: number } {
    const state = this.#memory.state(residentKey(entry));
    return state ? { state: state.ready ? "resident" : "loading", bytes: state.bytes } : { state: "on disk" };
  }

  evict(entry: Entry): boolean {
    return this.#memory.evict(residentKey(entry));
  }

  async size(entry: Entry, waiting: Waiting): Promise<Size> {
    using size = await this.#hold(
      `size ${entry.framesKey}`,
      entry,
      "Sampling",
      waiting,
      async ({ signal, reserve }) => {
        reserve(sizesOf(entry).passBytes);
        return { value: await residentSize(await this.#catalogue.open(entry), { ...this.#run, signal }), bytes: 1024 };
      },
    );
    return size.value;
  }

  resident(entry: Entry, waiting: Waiting): Promise<Lease<ResidentDataset>> {
    return this.#hold(residentKey(entry), entry, "Loading", waiting, async (making) => {
      const { peakBytes } = await this.size(entry, making);
      // The sample may have missed a brighter part of the scan. So spare room is taken too, and more if it runs out.
      for (let bytes = Math.ceil(Math.max(peakBytes, Math.min(1.25 * peakBytes, this.#memory.freeBytes))); ; ) {
        making.reserve(bytes);
        try {
          const value = await load(await this.#catalogue.open(entry), {
            ...this.#run,
            ...watching(making),
            memoryBytes: bytes + LIBRARY_BYTES,
          });
          return { value, bytes: value.bytes, free: value.close };
        } catch (error) {
          if (!(error instanceof StemkitError) || error.neededBytes === undefined) throw error;
          const needed = Math.max(1.1 * bytes, error.neededBytes - LIBRARY_BYTES);
          bytes = Math.ceil(Math.max(needed, Math.min(2 * needed, bytes + this.#memory.freeBytes)));
        }
      }
    });
  }

  /** The resident form if it is there, and otherwise the files. */
  async #quickest(entry: Entry, waiting: Waiting): Promise<Lease<Dataset>> {
    const resident = await this.#memory.holdIfReady<Dataset>(residentKey(entry), waiting);
    return resident ?? { value: await this.#catalogue.open(entry), [Symbol.dispose]: () => {} };
  }

  async image(entry: Entry, mask: Mask, waiting: Waiting): Promise<NdArray> {
    const { positions, pixels, passBytes } = sizesOf(entry);
    using resident = await this.resident(entry, waiting);
    const direct = /int(8|16|32)/.test(resident.value.dtype) && entry.options.badPixels !== "median";
    using _room = this.#memory.reserve(48 * positions + 32 * pixels + (direct ? 0 : passBytes), "This image");
    return (await virtualImages(resident.value, { mask }, { threads: this.#run.threads, backend: "cpu", ...waiting }))
      .mask;
  }

  async frame(entry: Entry, [row, col]: Pair, waiting: Waiting): Promise<NdArray> {
    using source = await this.#quickest(entry, waiting);
    using _room = this.#memory.reserve(64 * sizesOf(entry).pixels, "This pattern");
    return await readFrame(source.value, row, col, { threads: this.#run.threads, backend: "cpu", ...waiting });
  }

  async pattern(
    entry: Entry,
    region: Region | undefined,
    kind: "sum" | "mean" | "max",
    waiting: Waiting,
  ): Promise<NdArray> {
    const { positions, passBytes } = sizesOf(entry);
    using source = await this.#quickest(entry, waiting);
    const part = regionInFile(checkRegion(region, source.value.scanShape, "scan"), viewOf(source.value));
    using room = this.#room("This pattern");
    const options = { threads: this.#run.threads, backend: "cpu", ...waiting } as const;
    const { value } = await withinReserve(room, 96 * positions + passBytes, 0, (memoryBytes) =>
      pattern(source.value.select({ region: part }), kind, { ...options, memoryBytes }),
    );
    return value;
  }

  /** From the files: the detector's own format screens faster than anything else, and needs no load first. */
  screening(entry: Entry, waiting: Waiting): Promise<Lease<ScreenResult>> {
    return this.#hold(`screening ${entry.key}`, entry, "Screening", waiting, async (making) => {
      const { positions, pixels, passBytes } = sizesOf(entry);
      const bytes = 1000 * positions + (this.#run.threads ?? 1) * 200 * pixels + passBytes / 4;
      const { value } = await withinReserve(making, bytes, 0, async (memoryBytes) =>
        screen(await this.#catalogue.open(entry), { ...this.#run, ...watching(making), memoryBytes }),
      );
      return { value, bytes: bytesIn(value) };
    });
  }

  #session(entry: Entry, calibration: SsbOptions, upsample: number, waiting: Waiting): Promise<Lease<SsbSession>> {
    return this.#hold(
      `ssb ${JSON.stringify([calibration, upsample])} ${entry.key}`,
      entry,
      "Ptychography of",
      waiting,
      async (making) => {
        const { positions, passBytes } = sizesOf(entry);
        const { radiusPx } = await this.screening(entry, making).then((lease) => {
          using held = lease;
          return held.value.results.disk;
        });
        // With less than all the spectra it gives the same answer more slowly, which beats evicting what is being looked at.
        const least = 1500 * positions + passBytes;
        const whole = 12 * Math.PI * radiusPx ** 2 * positions;
        const output = 120 * positions * upsample ** 2;
        const cached = Math.ceil(Math.min(whole, 0.75 * Math.max(0, this.#memory.freeBytes - least - output)));
        const options = { ...this.#run, ...watching(making), ...calibration };
        // The session spends its budget on its cache, so the output's share is reserved once more beside it.
        const { value, bytes } = await withinReserve(making, least + cached + 2 * output, output, async (memoryBytes) =>
          prepareSsb(await this.#catalogue.open(entry), { ...options, memoryBytes }),
        );
        return { value, bytes, free: () => value.close() };
      },
    );
  }

  /** The viewer's sliders ask for many reconstructions of one acquisition, so its spectra are kept. */
  async #reconstruct(entry: Entry, options: SsbOptions, waiting: Waiting): Promise<SsbResult> {
    const { voltageKv, semiangleMrad, stepAngstrom, pixelMrad, disk, descan, ...probe } = options;
    const prepared = { voltageKv, semiangleMrad, stepAngstrom, pixelMrad, disk, descan };
    using session = await this.#session(entry, prepared, probe.upsample ?? 1, waiting);
    return await session.value.reconstruct({ ...probe, ...waiting });
  }

  /** Room that is taken as `reserve` asks for more, and given back at the end. */
  #room(what: string): Pick<Making, "reserve"> & Disposable {
    const rooms = new DisposableStack();
    let reserved = 0;
    const reserve = (bytes: number): void => {
      rooms.use(this.#memory.reserve(bytes - reserved, what));
      reserved = bytes;
    };
    return { reserve, [Symbol.dispose]: () => rooms.dispose() };
  }

  /** Any analysis, from the files. It gets what is free, up to what could hold its counts, and evicts only what it must. */
  async analyse(
    definition: Definition,
    entry: Entry,
    { select, options }: JobRequest,
    waiting: Waiting,
  ): Promise<Result> {
    const { name } = definition;
    if (name === "ssb" && !select)
      return { ...(await this.#reconstruct(entry, options, waiting)), revision: codeRevision() };
    if (name === "screen" && !select && Object.keys(options).length === 0) {
      using screening = await this.screening(entry, waiting);
      return screening.value;
    }
    const { positions, pixels, passBytes } = sizesOf(entry);
    const least = 1500 * positions + passBytes;
    const bytes = Math.ceil(Math.max(least, Math.min(least + 4 * positions * pixels, 0.75 * this.#memory.freeBytes)));
    const dataset = (await this.#catalogue.open(entry)).select(select ?? {});
    using room = this.#room(`This ${name}`);
    const { value } = await withinReserve(room, bytes, 0, (memoryBytes) =>
      runAnalysis(definition, dataset, { ...options, ...this.#run, ...waiting, memoryBytes }),
    );
    return value;
  }
}
