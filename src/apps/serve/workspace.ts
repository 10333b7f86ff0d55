// The library's operations on the catalogue's acquisitions, each within the memory that was admitted for it.

import { codeRevision } from "../../../ffi/revision.ts";
import { type Definition, runAnalysis } from "../../analyses/definition.ts";
import type { Input } from "../../analyses/inputs.ts";
import type { Session, Sessions } from "../../analyses/interaction.ts";
import type { Mask } from "../../analyses/reductions/masks.ts";
import { pattern, virtualImages } from "../../analyses/reductions/reductions.ts";
import { ANALYSES } from "../../analyses/registry.ts";
import { PROCESS_BYTES, type RunOptions } from "../../compute/choose.ts";
import { type NdArray, sizeOf } from "../../core/arrays.ts";
import { StemkitError } from "../../core/errors.ts";
import { area, checkRegion, type Pair } from "../../core/geometry.ts";
import { sum } from "../../core/maths.ts";
import { type Dataset, viewOf } from "../../dataset/dataset.ts";
import { bytesOfArrays, type Result } from "../../dataset/provenance.ts";
import { readFrame } from "../../dataset/read.ts";
import { INCLUDED_BYTES, readingOf } from "../../dataset/reading.ts";
import { load, type ResidentDataset, residentSize } from "../../dataset/resident/load.ts";
import type { Selection } from "../../dataset/view.ts";
import type { Screening } from "../viewer/server/protocol.ts";
import { regionInFile } from "../viewer/tools/regions.ts";
import type { Catalogue, Entry } from "./catalogue.ts";
import { type Lease, type Made, type Making, type Memory, MIB, type Waiting } from "./memory.ts";
import type { JobRequest } from "./requests.ts";

type Size = Awaited<ReturnType<typeof residentSize>>;

const OPENING = ANALYSES.find(({ tab }) => tab?.role === "opening") as Definition;

function sizesOf({ inspection }: Entry): { positions: number; pixels: number; passBytes: number } {
  const { scanShape = [0, 0], detectorShape = [0, 0], dtype = "float64" } = inspection;
  const [positions, pixels] = [scanShape, detectorShape].map(area);
  const frameBytes = pixels * sizeOf(dtype);
  // A pass that makes frames holds a block of them, and as much again on its way in and out.
  return { positions, pixels, passBytes: 4 * Math.min(128 * MIB, Math.min(positions, 512) * frameBytes) + 64 * pixels };
}

const residentKey = ({ framesKey }: Entry): string => `resident ${framesKey}`;

const watching = ({ signal, onProgress }: Making): Waiting => ({ signal, onProgress });

/**
 * Reserves `bytes`, and runs with all of them but `keptBack`. Very large chunks cost more to read than the server can
 * tell, so a refusal is answered with the library's own figure, which may rise again once it has seen the frames.
 */
async function withinReserve<Value>(
  { reserve }: Pick<Making, "reserve">,
  bytes: number,
  keptBack: number,
  run: (memoryBytes: number) => Promise<Value>,
): Promise<{ value: Value; bytes: number }> {
  for (let reserved = bytes; ; ) {
    reserve(reserved);
    try {
      return { value: await run(reserved - keptBack + PROCESS_BYTES), bytes: reserved };
    } catch (error) {
      const needed = error instanceof StemkitError ? (error.neededBytes ?? 0) - PROCESS_BYTES + 2 * keptBack : 0;
      if (!(needed > reserved)) throw error;
      reserved = needed;
    }
  }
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
    using size = await this.#hold(`size ${entry.framesKey}`, entry, "Sampling", waiting, async (making) => {
      const { value } = await withinReserve(making, sizesOf(entry).passBytes, 0, async (memoryBytes) =>
        residentSize(await this.#catalogue.open(entry), { ...this.#run, signal: making.signal, memoryBytes }),
      );
      return { value, bytes: 1024 };
    });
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
            memoryBytes: bytes + PROCESS_BYTES,
          });
          return { value, bytes: value.bytes, free: value.close };
        } catch (error) {
          if (!(error instanceof StemkitError) || error.neededBytes === undefined) throw error;
          const needed = Math.max(1.1 * bytes, error.neededBytes - PROCESS_BYTES);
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
    using room = this.#memory.reserve(0, "This pattern");
    // The allowance for reading is for one reader, and many requests may be reading at once.
    const readingBytes = Math.min(INCLUDED_BYTES, readingOf(viewOf(source.value), { threads: 1 }).bytes);
    const options = { threads: this.#run.threads, backend: "cpu", ...waiting } as const;
    const { value } = await withinReserve(room, 64 * sizesOf(entry).pixels + readingBytes, 0, (memoryBytes) =>
      readFrame(source.value, row, col, { ...options, memoryBytes }),
    );
    return value;
  }

  async pattern(
    entry: Entry,
    { region, positions: among, kind }: Pick<Selection, "region" | "positions"> & { kind: "sum" | "mean" | "max" },
    waiting: Waiting,
  ): Promise<NdArray> {
    const { positions, passBytes } = sizesOf(entry);
    using source = await this.#quickest(entry, waiting);
    const part = regionInFile(checkRegion(region, source.value.scanShape, "scan"), viewOf(source.value));
    using room = this.#memory.reserve(0, "This pattern");
    const options = { threads: this.#run.threads, backend: "cpu", ...waiting } as const;
    const { value } = await withinReserve(room, 96 * positions + passBytes, 0, (memoryBytes) =>
      pattern(source.value.select({ region: part, positions: among }), kind, { ...options, memoryBytes }),
    );
    return value;
  }

  /** From the files: the detector's own format screens faster than anything else, and needs no load first. */
  screening(entry: Entry, waiting: Waiting): Promise<Lease<Screening>> {
    return this.#hold(`screening ${entry.key}`, entry, "Screening", waiting, async (making) => {
      const { positions, pixels, passBytes } = sizesOf(entry);
      const bytes = 1000 * positions + (this.#run.threads ?? 1) * 200 * pixels + passBytes / 4;
      const { value } = await withinReserve(making, bytes, 0, async (memoryBytes) =>
        runAnalysis(OPENING, await this.#catalogue.open(entry), { ...this.#run, ...watching(making), memoryBytes }),
      );
      return { value: value as Screening, bytes: bytesOfArrays(value) };
    });
  }

  /** One serves all requests that differ only in its adjustable options, and whose results are as large. */
  async #session(
    name: string,
    sessions: Sessions,
    entry: Entry,
    options: object,
    waiting: Waiting,
  ): Promise<Lease<Session>> {
    const { positions, passBytes } = sizesOf(entry);
    const fixed = Object.entries(options)
      .filter(([option]) => !(option in sessions.adjustable))
      .sort();
    const { outputBytes } = sessions.bytesFor(positions, 0, options);
    const key = `${name} ${JSON.stringify([fixed, outputBytes])} ${entry.key}`;
    return this.#hold(key, entry, `Preparing ${name} of`, waiting, async (making) => {
      const { radiusPx } = await this.screening(entry, making).then((lease) => {
        using held = lease;
        return held.value.results.disk;
      });
      // With less than its whole cache it gives the same answer more slowly, which beats evicting what is being looked at.
      const least = 1500 * positions + passBytes;
      const { cacheBytes } = sessions.bytesFor(positions, radiusPx, options);
      const cached = Math.ceil(Math.min(cacheBytes, 0.75 * Math.max(0, this.#memory.freeBytes - least - outputBytes)));
      const preparing = { ...this.#run, ...watching(making), ...Object.fromEntries(fixed) };
      // The session spends its budget on its cache, so the output's share is reserved once more beside it.
      const { value, bytes } = await withinReserve(
        making,
        least + cached + 2 * outputBytes,
        outputBytes,
        async (memoryBytes) => sessions.prepare(await this.#catalogue.open(entry), { ...preparing, memoryBytes }),
      );
      return { value, bytes, free: () => value.close() };
    });
  }

  /** Any analysis, of files or of results. It gets what is free, up to what could hold its counts, and evicts only what it must. */
  async analyse(
    definition: Definition,
    given: readonly (Entry | Result)[],
    { select, options }: JobRequest,
    waiting: Waiting,
  ): Promise<Result> {
    const { name } = definition;
    const entries = given.filter((each) => "inspection" in each);
    const [entry] = entries;
    if (definition.sessions && !select) {
      using session = await this.#session(name, await definition.sessions(), entry, options, waiting);
      return { ...(await session.value.reconstruct({ ...options, ...waiting })), revision: codeRevision() };
    }
    if (definition === OPENING && !select && Object.keys(options).length === 0) {
      using screening = await this.screening(entry, waiting);
      return screening.value;
    }
    const sizes = entries.map(sizesOf);
    const results = given.filter((each) => "arrays" in each);
    // Acquisitions are read one at a time. An analysis counts the results that it is given in its budget.
    const passBytes = Math.max(0, ...sizes.map((size) => size.passBytes));
    const least = sum(sizes.map(({ positions }) => 1500 * positions)) + passBytes + 2 * sum(results.map(bytesOfArrays));
    const countsBytes = Math.max(0, ...sizes.map(({ positions, pixels }) => 4 * positions * pixels));
    const bytes = Math.ceil(Math.max(least, Math.min(least + countsBytes, 0.75 * this.#memory.freeBytes)));
    const inputs: Input[] = [];
    for (const each of given)
      inputs.push("arrays" in each ? each : (await this.#catalogue.open(each)).select(select ?? {}));
    using room = this.#memory.reserve(0, `This ${name}`);
    const { value } = await withinReserve(room, bytes, 0, (memoryBytes) =>
      runAnalysis(definition, inputs, { ...options, ...this.#run, ...waiting, memoryBytes }),
    );
    return value;
  }
}
