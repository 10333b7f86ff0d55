// Finds the acquisitions in a folder and below it.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { pause } from "../base/control.ts";
import { readFailure, StemkitError } from "../base/errors.ts";
import { isWithin, NotAnAcquisition } from "../io/access.ts";
import { masterOfShard } from "../io/formats/arina.ts";
import { headerOfMib } from "../io/formats/merlin.ts";
import { HDF5_SUFFIX } from "../io/open-source.ts";
import type { OpenOptions } from "./dataset.ts";
import { type Inspection, inspect, notReady } from "./inspect.ts";

const OTHER_SUFFIX = /\.(mat|mib|hdr|xml|raw|npy)$/i;

/** The file by which its acquisition is opened. */
function mainFileOf(path: string): string {
  const sidecarOf = path.replace(/(_em_metadata)?\.h5$/i, "_master.h5");
  if (sidecarOf !== path && existsSync(sidecarOf)) return sidecarOf;
  const mib = /\.hdr$/i.test(path) && path.replace(/hdr$/i, "mib");
  if (mib && existsSync(mib)) return mib;
  const header = /\.mib$/i.test(path) && !existsSync(path.replace(/mib$/i, "hdr")) && headerOfMib(path);
  return masterOfShard(path) ?? (header || path);
}

function isBundle(folder: string): boolean {
  return ["manifest.json", "environment.json", "arrays"].every((name) => existsSync(join(folder, name)));
}

function* candidatesIn(
  folder: string,
  confineTo: string | undefined,
  seen: Set<string>,
): Generator<string | StemkitError> {
  try {
    if (seen.has(realpathSync(folder)) || isBundle(folder)) return;
    seen.add(realpathSync(folder));
    for (const name of readdirSync(folder).sort()) {
      const path = join(folder, name);
      if (name.startsWith(".") || !existsSync(path) || !isWithin(confineTo, path)) continue;
      const kind = statSync(path, { throwIfNoEntry: false });
      if (kind?.isDirectory()) yield* candidatesIn(path, confineTo, seen);
      else if (kind?.isFile() && (HDF5_SUFFIX.test(name) || OTHER_SUFFIX.test(name))) yield mainFileOf(path);
    }
  } catch (error) {
    yield error instanceof StemkitError ? error : readFailure(folder, error);
  }
}

async function inspectFound(path: string, options: OpenOptions): Promise<Inspection | undefined> {
  if (!existsSync(path)) {
    const details = { file: path, nextStep: "Wait until it has been written, or copy it beside its shards" };
    return notReady(
      path,
      new StemkitError("incomplete", `its shards are there, but ${basename(path)} is not`, details),
    );
  }
  try {
    return await inspect(path, options);
  } catch (error) {
    if (!(error instanceof StemkitError)) throw error;
    return error instanceof NotAnAcquisition ? undefined : notReady(path, error);
  }
}

/** Paths that may be acquisitions, and folders that could not be read. Nothing is opened. */
export function findCandidates(folder: string, confineTo?: string): (string | StemkitError)[] {
  const found = [...new Set(candidatesIn(resolve(folder), confineTo, new Set()))];
  if (found[0] instanceof StemkitError && found[0].file === resolve(folder)) throw found[0];
  return found;
}

/**
 * One entry for each acquisition, ready or not, in the order of their paths. Shards, sidecars, bundles,
 * hidden files and files that hold no frames are passed over.
 */
export async function discover(folder: string, options: OpenOptions = {}): Promise<Inspection[]> {
  const found: Inspection[] = [];
  for (const candidate of findCandidates(folder, options.confineTo)) {
    const inspection =
      typeof candidate === "string"
        ? await inspectFound(candidate, options)
        : notReady(candidate.file ?? folder, candidate);
    if (inspection) found.push(inspection);
    await pause({});
  }
  // A file that another links to is a part of that one. An EMPAD pair is listed by its XML.
  const owners = found.filter(({ path }) => !/\.raw$/i.test(path));
  const parts = new Set(
    owners.flatMap(({ path, files }) => files.map((file) => file.path).filter((each) => each !== path)),
  );
  return found.filter(({ path }) => !parts.has(path));
}
