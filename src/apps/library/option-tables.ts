// The options that each public function takes, other than the analyses. One that is missing here does not compile.
import { definitionOf } from "../../analyses/definition.ts";
import { screen } from "../../analyses/table.ts";
import {
  FUNCTION,
  group,
  type Kind,
  kindOf,
  type Option,
  objectOf,
  plainOption,
  SWITCH,
  TEXT,
} from "../../core/options.ts";
import { CALIBRATION, DETECTOR, LAYOUT, OPENING, PROGRESS, RUNNING, SELECTION } from "../../dataset/options.ts";
import { LIVE_OPTIONS } from "../live/options.ts";

function ofKind<Name extends string>(kind: Kind, ...names: Name[]): Record<Name, Option> {
  return Object.fromEntries(names.map((name) => [name, plainOption(kind)])) as Record<Name, Option>;
}

const switches = <Name extends string>(...names: Name[]): Record<Name, Option> => ofKind(SWITCH, ...names);
const VALUE = kindOf("a value or undefined", (value) => value !== null);
/** Options whose values the function checks itself. */
const own = <Name extends string>(...names: Name[]): Record<Name, Option> => ofKind(VALUE, ...names);

const CONTRAST = { ...own("limits", "percentiles"), ...switches("log") };

export const OPTION_TABLES = {
  open: OPENING,
  saveBundle: { ...PROGRESS, ...switches("tiff", "overwrite") },
  save: { ...RUNNING, ...switches("overwrite"), ...own("framesPerShard", "array") },
  narrow: { ...RUNNING, ...switches("saturate") },
  wrap: { ...LAYOUT, ...DETECTOR, ...SELECTION, ...CALIBRATION, ...own("name") },
  inspect: OPENING,
  discover: { ...OPENING, ...own("previous") },
  read: RUNNING,
  readFrame: RUNNING,
  fold: RUNNING,
  pattern: RUNNING,
  auditRange: RUNNING,
  load: RUNNING,
  residentSize: RUNNING,
  virtualImages: { ...RUNNING, ...own("disk") },
  centerOfMass: { ...RUNNING, ...own("disk", "mask"), ...switches("descan") },
  batch: {
    ...RUNNING,
    ...switches("tiff", "refresh", "overwrite"),
    ...own("out", "pipeline", "onItem"),
    ...ofKind(objectOf(OPENING), "open"),
    ...ofKind(objectOf(definitionOf(screen).options), "screen"),
    ...ofKind(group(own("settleSeconds")), "watch"),
    ...ofKind(group(own("sbatch")), "slurm"),
  },
  live: LIVE_OPTIONS,
  series: { ...ofKind(TEXT, "out"), ...switches("refresh", "tiff", "overwrite"), ...ofKind(FUNCTION, "onMember") },
  figure: {
    ...own("limits", "percentiles", "log", "colormap", "marks", "widthMm", "widthPx", "dpi", "fontPt", "columns"),
    ...own("letters"),
    ...switches("sameLimits", "overwrite"),
  },
  movie: {
    ...PROGRESS,
    ...CONTRAST,
    ...own("colormap", "height", "panels", "fps", "labels"),
    ...switches("overwrite"),
  },
  simulate: {
    ...RUNNING,
    ...own("preset", "scanShape", "detectorShape", "radiusPx", "offsetPx", "electronsPerFrame", "cellSteps"),
    ...own("voltageKv", "semiangleMrad", "stepAngstrom", "aberrations", "rotationDeg", "depthNm", "tiltMrad"),
    ...own("peakPhaseRad", "background", "deadPixels", "dtype", "framesPerShard", "seed"),
    ...own("crystal", "descanPx", "stretch", "stretchAngleDeg"),
    ...switches("overwrite", "transposed"),
  },
  aberrationsFromShifts: { ...own("rotationDeg"), ...switches("transposed") },
  histogram: CONTRAST,
  colorize: { ...CONTRAST, ...own("colormap") },
  colorWheel: own("longest"),
} as const;
