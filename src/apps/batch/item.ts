// What a batch knows of each acquisition.

import type { AnalysisName } from "../../analyses/registry.ts";
import { type ErrorCode, StemkitError } from "../../core/errors.ts";
import type { Pair } from "../../core/geometry.ts";
import type { Aberrations } from "../../core/optics/aberrations.ts";
import type { OpenOptions } from "../../dataset/dataset.ts";
import type { Inspection } from "../../dataset/inspect.ts";
import type { Disk } from "../../instrument/beam/bands.ts";
import type { StepValues } from "./pipeline.ts";

export interface Problem {
  /** Absent for an error that is not stemkit's, such as one from a step of your own. */
  readonly code?: ErrorCode;
  readonly message: string;
}

export interface StepOutcome {
  readonly name: string;
  /** Present if the step's folder is a bundle. */
  readonly operation?: AnalysisName;
  readonly reused: boolean;
  /** What computing and saving it took, whenever that was. */
  readonly seconds: number;
  readonly warnings: readonly string[];
  readonly problem?: Problem;
  readonly aberrations?: Aberrations;
  readonly rotationDeg?: number;
  readonly transposed?: boolean;
  readonly confidence?: "high" | "low";
  readonly values?: StepValues;
}

export interface BatchItem {
  /** Of its bundle inside the output folder. */
  readonly name: string;
  readonly path: string;
  /** `incomplete` may yet be written in full; `queued` waits for Slurm. */
  readonly status: "done" | "failed" | "incomplete" | "queued";
  /** Whether nothing had to be computed. */
  readonly reused: boolean;
  /** The first, if several steps failed. */
  readonly problem?: Problem;
  readonly scanShape?: Pair;
  readonly detectorShape?: Pair;
  readonly disk?: Disk;
  readonly countsPerFrame?: number;
  readonly countsPerSquareAngstrom?: number;
  /** Screening comes first. */
  readonly steps: readonly StepOutcome[];
}

/** An acquisition, and the name that it has in the output folder. */
export type Named = Pick<BatchItem, "name" | "path">;

/** With those of the batch's options for opening that apply to it. */
export type Chosen = Named & { readonly options?: OpenOptions };

export function unfinished({ name, path }: Named, problem: Problem): BatchItem {
  return {
    name,
    path,
    status: problem.code === "incomplete" ? "incomplete" : "failed",
    reused: false,
    problem,
    steps: [],
  };
}

export function problemOfInspection({ code, file, reason, nextStep }: NonNullable<Inspection["problem"]>): Problem {
  return { code, message: new StemkitError(code, reason, { file, nextStep }).message };
}

/** The message of each step that failed, or else the acquisition's own. */
export function problemsOf({ problem, steps }: BatchItem): string[] {
  return [...new Set([problem, ...steps.map((step) => step.problem)].flatMap((each) => each?.message ?? []))];
}

export function hasProblem({ status }: BatchItem): boolean {
  return status === "failed" || status === "incomplete";
}
