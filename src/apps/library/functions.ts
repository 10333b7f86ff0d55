// The public functions that take options, each with its check.

import { allOptionsOf } from "../../analyses/definition.ts";
import * as narrowing from "../../analyses/reductions/narrow.ts";
import * as reductions from "../../analyses/reductions/reductions.ts";
import { RECONSTRUCT_OPTIONS } from "../../analyses/ssb/options.ts";
import * as ptychography from "../../analyses/ssb/ssb.ts";
import * as shifts from "../../core/optics/shifts.ts";
import { checked, checkedNow } from "../../dataset/checked.ts";
import * as datasets from "../../dataset/dataset.ts";
import * as discovery from "../../dataset/folders/discover.ts";
import * as inspection from "../../dataset/inspect.ts";
import { PROGRESS } from "../../dataset/options.ts";
import * as reading from "../../dataset/read.ts";
import * as resident from "../../dataset/resident/load.ts";
import * as wrapping from "../../dataset/wrap.ts";
import { GEOMETRY } from "../../instrument/options.ts";
import * as bundles from "../../output/bundle/save.ts";
import * as saving from "../../output/export/save.ts";
import * as figures from "../../output/figure/figure.ts";
import * as movies from "../../output/movie/movie.ts";
import * as batches from "../batch/batch.ts";
import * as watching from "../live/live.ts";
import * as simulation from "../simulate/simulate.ts";
import { OPTION_TABLES as TABLES } from "./option-tables.ts";

export const auditRange = checked("auditRange", TABLES.auditRange, narrowing.auditRange, 1);
export const narrow = checked("narrow", TABLES.narrow, narrowing.narrow, 2);
export const fold = checked("fold", TABLES.fold, reading.fold, 3);
export const read = checked("read", TABLES.read, reading.read, 1);
export const readFrame = checked("readFrame", TABLES.readFrame, reading.readFrame, 3);
export const centerOfMass = checked("centerOfMass", TABLES.centerOfMass, reductions.centerOfMass, 1);
export const pattern = checked("pattern", TABLES.pattern, reductions.pattern, 2);
export const virtualImages = checked("virtualImages", TABLES.virtualImages, reductions.virtualImages, 2);
export const batch = checked("batch", TABLES.batch, batches.batch, 1);
export const live = checkedNow("live", TABLES.live, watching.live, 1);
export const saveBundle = checked("saveBundle", TABLES.saveBundle, bundles.saveBundle, 2);
export const open = checked("open", TABLES.open, datasets.open, 1);
export const discover = checked("discover", TABLES.discover, discovery.discover, 1);
export const inspect = checked("inspect", TABLES.inspect, inspection.inspect, 1);
export const wrap = checkedNow("wrap", TABLES.wrap, wrapping.wrap, 1);
export const save = checked("save", TABLES.save, saving.save, 2);
export const figure = checked("figure", TABLES.figure, figures.figure, 2);
export const movie = checked("movie", TABLES.movie, movies.movie, 2);
export const aberrationsFromShifts = checkedNow(
  "aberrationsFromShifts",
  TABLES.aberrationsFromShifts,
  shifts.aberrationsFromShifts,
  1,
);
export const load = checked("load", TABLES.load, resident.load, 1);
export const residentSize = checked("residentSize", TABLES.residentSize, resident.residentSize, 1);
export const simulate = checked("simulate", TABLES.simulate, simulation.simulate, 1);

async function prepareCheckedSession(
  ...given: Parameters<typeof ptychography.prepareSsb>
): Promise<ptychography.SsbSession> {
  const session = await ptychography.prepareSsb(...given);
  const reconstruct: ptychography.SsbSession["reconstruct"] = session.reconstruct.bind(session);
  return Object.assign(session, {
    reconstruct: checked("reconstruct", { ...RECONSTRUCT_OPTIONS, ...PROGRESS }, reconstruct, 0),
  });
}

export const prepareSsb: typeof ptychography.prepareSsb = checked(
  "prepareSsb",
  allOptionsOf({ options: GEOMETRY }),
  prepareCheckedSession,
  1,
);
