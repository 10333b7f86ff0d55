// The folder of a step that writes files of its own. Like a bundle, it appears whole and is reused while current.
import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { StemkitError, writeFailure } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { rename } from "../../core/writing/rename.ts";
import { SET_ASIDE, Staging } from "../../core/writing/staging.ts";
import { carryOver } from "../../output/bundle/destination.ts";
import { readJson, toJson } from "../../output/bundle/format.ts";
import { checkNotInputs, sealFor } from "../../output/inputs.ts";
import type { StepValues } from "./pipeline.ts";

const RECORD = ".step.json";
const FORMAT = "stemkit-step";
const VERSION = 1;

export interface StepRecord {
  /** A hash of all that the files depend on. */
  readonly key: string;
  /** Of the frames that they came from. Absent from the oldest records. */
  readonly sourceState?: string;
  readonly seconds: number;
  readonly values?: StepValues;
  readonly warnings: readonly string[];
  /** Their sizes. They may be far too large to hash on each run. */
  readonly files: Readonly<Record<string, number>>;
}

export function recordIn(folder: string): StepRecord | undefined {
  const record = readJson(folder, RECORD);
  return record?.format === FORMAT && record.version === VERSION ? (record as unknown as StepRecord) : undefined;
}

export function currentStep(folder: string, key: string): StepRecord | undefined {
  const record = recordIn(folder);
  const intact = ([name, bytes]: [string, number]): boolean =>
    statSync(join(folder, name), { throwIfNoEntry: false })?.size === bytes;
  return record?.key === key && Object.entries(record.files).every(intact) ? record : undefined;
}

export async function writeStep(
  folder: string,
  key: string,
  inputs: readonly FileIdentity[],
  write: (into: string) => Promise<Pick<StepRecord, "values" | "warnings" | "sourceState">>,
): Promise<StepRecord> {
  const began = performance.now();
  try {
    using staging = new Staging(folder);
    const old = recordIn(folder);
    if (!old && existsSync(folder) && readdirSync(folder).length > 0)
      throw new StemkitError("output", "this folder is not this step's, and will not be overwritten", {
        file: folder,
        nextStep: "Give the step another name",
      });
    const fresh = join(staging.path, "new");
    mkdirSync(fresh);
    const outcome = await write(fresh);
    const sizes = readdirSync(fresh, { recursive: true, encoding: "utf8" }).flatMap((name) => {
      const stats = statSync(join(fresh, name), { throwIfNoEntry: false });
      return stats?.isFile() ? [[name.replaceAll(sep, "/"), stats.size]] : [];
    });
    const record = { key, seconds: (performance.now() - began) / 1000, ...outcome, files: Object.fromEntries(sizes) };
    writeFileSync(join(fresh, RECORD), toJson({ format: FORMAT, version: VERSION, ...record }));
    sealFor(inputs, dirname(folder))(fresh, folder);
    if (old) {
      checkNotInputs(
        Object.keys(old.files).map((name) => join(folder, name)),
        inputs,
      );
      carryOver(folder, fresh, Object.keys(old.files));
      rename(folder, join(staging.path, SET_ASIDE));
    }
    rename(fresh, folder);
    return record;
  } catch (error) {
    // Any other failure of the system is the step's own, such as a file that it could not read.
    throw /^(ENOSPC|EDQUOT|EROFS)$/.test(Object(error).code) ? writeFailure(folder, error) : error;
  }
}
