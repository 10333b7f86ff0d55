// All that the user has chosen, apart from the settings. It lives in the URL. The page is drawn from it and from the server's answers alone.
import type { Limits } from "../../core/display/scale.ts";
import type { Pair, Region } from "../../core/geometry.ts";
import { isPair, isRecord } from "../../core/options.ts";
import { type Flags, isFlags } from "./forms/flags.ts";

/** A disk or an annulus, in detector pixels. */
export type Band = Readonly<Record<"row" | "col" | "inner" | "outer", number>>;

/** What is absent is as the picture's panel has it. */
export interface Look {
  readonly colormap?: string;
  readonly log?: boolean;
  readonly limits?: Limits;
  /** The automatic limits of the picture for which those were set. */
  readonly setFor?: Limits;
}

/** Points are shares of the picture's height and width, so that they hold for a finer grid too. */
export interface PaneState {
  readonly tool?: string;
  readonly fft?: boolean;
  readonly zoom?: number;
  readonly center?: Pair;
  readonly line?: readonly [from: Pair, to: Pair];
}

/** Of the scan or the detector: the file's first row and column that are used, the bin, and the shape that is left. */
export type Sampling = readonly [row: number, col: number, bin: number, rows: number, cols: number];
export type Grid = readonly [scan: Sampling, detector: Sampling];

export interface State {
  readonly acquisition: string;
  /** The crop and bin under which its points and regions count. Absent until the acquisition is open. */
  readonly grid?: Grid;
  /** An analysis's name, or `DETECTORS_TAB`. */
  readonly tab: string;
  /** None stands for the ADF band. */
  readonly detectors: readonly Band[];
  readonly detector: number;
  /** The part of the scan whose pattern is shown. */
  readonly where?: "all" | "point" | "region";
  readonly kind: "mean" | "sum" | "max";
  readonly point?: Pair;
  readonly region?: Region;
  /** The class on which other tabs run. `of` stands for the result whose number it is. */
  readonly selected?: { readonly analysis: string; readonly label: number; readonly of: string };
  /** These three are by analysis. `run` has those that were asked for with their present options. */
  readonly options: Readonly<Record<string, Flags>>;
  readonly panels: Readonly<Record<string, string>>;
  readonly run: readonly string[];
  /** The probe's values that were dragged or taken from a result, and not typed. */
  readonly loose: readonly string[];
  readonly looks: Readonly<Record<string, Look>>;
  readonly pattern: PaneState;
  readonly image: PaneState;
}

export const DETECTORS_TAB = "detectors";
export const MOST_DETECTORS = 5;

const START: State = {
  acquisition: "",
  tab: DETECTORS_TAB,
  detectors: [],
  detector: 0,
  kind: "mean",
  options: {},
  panels: {},
  run: [],
  loose: [],
  looks: {},
  pattern: {},
  image: {},
};

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === "string";
const isSwitch: Check = (value) => typeof value === "boolean";
const listOf =
  (check: Check, least = 0, most = 64): Check =>
  (value) =>
    Array.isArray(value) && value.length >= least && value.length <= most && value.every(check);
const byName =
  (check: Check): Check =>
  (value) =>
    isRecord(value) && Object.values(value).every(check);
const someOf =
  (checks: Record<string, Check>): Check =>
  (value) =>
    isRecord(value) && Object.entries(value).every(([name, each]) => Object.hasOwn(checks, name) && checks[name](each));

const isPane = someOf({
  tool: isText,
  fft: isSwitch,
  zoom: (zoom) => Number.isFinite(zoom) && Number(zoom) >= 1,
  center: isPair,
  line: listOf((end) => isPair(end) && end.every((share) => share >= 0 && share <= 1), 2, 2),
});

/** A link may have been cut short or edited. What fails its check is as at the start. */
const CHECKS: Record<Exclude<keyof State, "acquisition">, Check> = {
  grid: listOf(listOf(Number.isInteger, 5, 5), 2, 2),
  tab: isText,
  detectors: listOf(
    (band) => ["row", "col", "inner", "outer"].every((name) => Number.isFinite(Object(band)[name])),
    0,
    MOST_DETECTORS,
  ),
  detector: (index) => Number.isInteger(index) && Number(index) >= 0,
  where: (where) => where === "all" || where === "point" || where === "region",
  kind: (kind) => kind === "mean" || kind === "sum" || kind === "max",
  point: isPair,
  region: (region) => isRecord(region) && isPair(region.rows) && isPair(region.cols),
  selected: (selected) =>
    isRecord(selected) && isText(selected.analysis) && Number.isInteger(selected.label) && isText(selected.of),
  options: byName(isFlags),
  panels: byName(isText),
  run: listOf(isText),
  loose: listOf(isText),
  looks: byName(someOf({ colormap: isText, log: isSwitch, limits: isPair, setFor: isPair })),
  pattern: isPane,
  image: isPane,
};

/** Such as `#ID&tab="NAME"`: each part that is not as at the start, as JSON. */
export function hashOf({ acquisition, ...parts }: State): string {
  const written = Object.entries(parts)
    .map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([name, json]) => json !== JSON.stringify(Object(START)[name]));
  return [`#${acquisition}`, String(new URLSearchParams(written))].filter(Boolean).join("&");
}

export function stateOf(hash: string): State {
  const [, acquisition, rest] = /^#?(\w*)(.*)$/s.exec(hash) as string[];
  const written = new URLSearchParams(rest);
  const parts = Object.entries(CHECKS).flatMap(([name, check]) => {
    try {
      const value = JSON.parse(written.get(name) ?? "");
      return check(value) ? [[name, value]] : [];
    } catch {
      return [];
    }
  });
  return { ...START, ...Object.fromEntries(parts), acquisition };
}
