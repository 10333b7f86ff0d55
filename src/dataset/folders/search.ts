// Looks through a mixed folder, for the server and for batches. Options that describe one kind of file are for the files that need them.
import { area } from "../../core/geometry.ts";
import type { OpenOptions } from "../dataset.ts";
import { type Inspection, inspect } from "../inspect.ts";
import { SHOWN } from "../layout/scan-mismatch.ts";
import { discover } from "./discover.ts";

export interface Found {
  readonly inspection: Inspection;
  /** Those of the options that apply to it. */
  readonly options: OpenOptions;
}

/** One search of the folder. What it finds replaces what was found `before`, where it `suits`. */
interface Round {
  readonly options: OpenOptions;
  suits(inspection: Inspection, before: Inspection | undefined): boolean;
  previous?: readonly Inspection[];
}

const isGiven = (options: object): boolean => Object.values(options).some((value) => value !== undefined);

/** The file does not settle its own shape: it records none, or one that its frames overflow. */
function lacksShape({ scanShape, scanShapeOrigin, problem }: Inspection): boolean {
  return !scanShape || scanShapeOrigin === SHOWN || problem?.code === "ambiguous";
}

/** As it was, if the changes are wrong for it. */
function under(found: Found, changes: OpenOptions): Promise<Found> {
  const options = { ...found.options, ...changes };
  return inspect(found.inspection.path, options).then(
    (inspection) => ({ inspection, options }),
    () => found,
  );
}

async function withLayout(found: Found, layout: OpenOptions): Promise<Found> {
  const { scanShape, ...extraFrames } = layout;
  const { inspection } = found;
  if (!scanShape || !lacksShape(inspection)) return found;
  const exact = await under(found, { ...layout, completeRows: undefined });
  if (exact.inspection.ready) return exact;
  if (inspection.scanShape) return inspection.ready ? found : under(found, extraFrames);
  // Any number of frames makes some complete rows, so only the file's own count can tell another scan from a cut one.
  const frames = area(scanShape) + scanShape[0] * (layout.flyback ?? 0) + (layout.skipFrames ?? 0);
  const mayBeCut = inspection.framesExpected === undefined || inspection.framesExpected === frames;
  return mayBeCut ? under(found, layout) : found;
}

export class Search {
  readonly #folder: string;
  readonly #rounds: Round[];
  readonly #layout: OpenOptions;
  readonly #series: OpenOptions;
  /** `discover` gives the same object for as long as the files stay the same. */
  readonly #settled = new WeakMap<Inspection, Found>();

  constructor(folder: string, options: OpenOptions) {
    const { scanShape, flyback, skipFrames, scanIndex, sumScans, dataset, ...others } = options;
    const { rawShape, rawDtype, rawOffset, rawGap, rawBigEndian, ...rest } = others;
    const raw = { rawShape, rawDtype, rawOffset, rawGap, rawBigEndian };
    // Extra frames that come with a shape are a part of it.
    const common = scanShape ? rest : { ...rest, flyback, skipFrames };
    this.#folder = folder;
    this.#layout = { scanShape, flyback, skipFrames };
    this.#series = { scanIndex, sumScans };
    this.#rounds = [{ options: common, suits: () => true }];
    if (dataset !== undefined)
      this.#rounds.push({ options: { ...common, dataset }, suits: (inspection) => inspection.dataset !== undefined });
    if (isGiven(raw)) this.#rounds.push({ options: { ...common, ...raw }, suits: (_, before) => !before?.format });
  }

  async #settle(found: Found): Promise<Found> {
    if (isGiven(this.#series)) {
      const ofSeries = await withLayout(await under(found, this.#series), this.#layout);
      if (ofSeries.inspection.ready) return ofSeries;
    }
    return withLayout(found, this.#layout);
  }

  async look(): Promise<Found[]> {
    const byPath = new Map<string, Found>();
    for (const round of this.#rounds) {
      const { options, previous } = round;
      round.previous = await discover(this.#folder, { ...options, previous });
      for (const inspection of round.previous)
        if (round.suits(inspection, byPath.get(inspection.path)?.inspection))
          byPath.set(inspection.path, { inspection, options });
    }
    const settled: Found[] = [];
    for (const found of byPath.values()) {
      const known = this.#settled.get(found.inspection) ?? (await this.#settle(found));
      this.#settled.set(found.inspection, known);
      settled.push(known);
    }
    return settled;
  }
}
