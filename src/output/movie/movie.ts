// A series of results as a GIF or an MP4.
import { existsSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { present } from "../../analyses/presentation/present.ts";
import type { Panel } from "../../analyses/presentation/presentation.ts";
import type { AnyResult } from "../../analyses/registry.ts";
import type { RunOptions } from "../../compute/choose.ts";
import { checkBetween, checkFinite, checkWhole } from "../../core/checks.ts";
import { controlOf } from "../../core/control.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import type { FileIdentity } from "../../core/files.ts";
import { firstInputOf } from "../../dataset/provenance.ts";
import { OUTDATED } from "../bundle/format.ts";
import { openBundle } from "../bundle/open.ts";
import { singleFile, writeOutput } from "../export/output.ts";
import { inputsOf } from "../inputs.ts";
import { mp4Writer, writeGif } from "./encode.ts";
import { filmOf, type Look, type Scene } from "./film.ts";

export interface MovieOptions extends Look, Pick<RunOptions, "signal" | "onProgress"> {
  /** Images by their names in a bundle, side by side; `ssb/phase` is in the bundle's folder `ssb`. Default: `adf`, `phase` or `image`. */
  readonly panels?: readonly string[];
  /** Default: 4. */
  readonly fps?: number;
  /** One for each frame, or false for neither text nor scale bars. Default: the acquisitions' names. */
  readonly labels?: readonly string[] | false;
  readonly overwrite?: boolean;
}

async function panelOf(result: AnyResult, wanted: string | undefined): Promise<Panel> {
  const presentation = await present(result);
  const panels = presentation.panels.filter(({ across, colours }) => !across && !colours);
  const name = wanted ?? presentation.mainPanel ?? panels[0]?.name;
  const panel = panels.find((each) => each.name === name);
  if (panel) return panel;
  throw invalidOption(
    `${result.source.name} has no image named ${name}, only ${panels.map((each) => each.name).join(", ")}`,
  );
}

async function openStep(folder: string, parent: AnyResult): Promise<AnyResult> {
  const isSetAside = !existsSync(folder) && existsSync(folder + OUTDATED);
  const step = isSetAside ? undefined : await openBundle(folder);
  if (step && isDeepStrictEqual(firstInputOf(step.source).files, parent.source.files)) return step;
  const details = { file: folder, nextStep: "Run the batch again with this step" };
  throw new StemkitError("incomplete", "this step is from an earlier state of the acquisition", details);
}

/** Bundles are opened when their turn comes, so a series of any length takes the memory of one. */
function sceneOf(
  frame: AnyResult | string,
  names: readonly string[] | undefined,
  label: string | undefined,
  inputs: Map<string, FileIdentity>,
): Scene {
  return async () => {
    const result = typeof frame === "string" ? await openBundle(frame) : frame;
    const panels: Panel[] = [];
    for (const name of names ?? [undefined]) {
      const [, step, image] = /^([\w-]+)\/(\w+)$/.exec(name ?? "") ?? [];
      const shown = step && typeof frame === "string" ? await openStep(join(frame, step), result) : result;
      for (const file of inputsOf(shown.source)) inputs.set(file.path, file);
      panels.push(await panelOf(shown, shown === result ? name : image));
    }
    return { label: label ?? result.source.name, panels };
  };
}

/** One frame for each result or bundle folder, in the order given. The path's ending chooses GIF or MP4. */
export async function movie(
  frames: readonly (AnyResult | string)[],
  path: string,
  options: MovieOptions = {},
): Promise<void> {
  const { panels, labels, fps = 4 } = options;
  const format = extname(path).toLowerCase();
  if (format !== ".gif" && format !== ".mp4") throw invalidOption(`${path} must end in .gif or .mp4`);
  checkWhole("the number of frames", frames.length, 1);
  checkWhole("the number of panels", panels?.length ?? 1, 1, 7);
  checkWhole("the height", options.height ?? 16, 16, 8192);
  for (const limit of options.limits ?? []) checkFinite("a limit", limit);
  checkBetween("the frames a second", fps, 0.01, 50);
  if (labels && labels.length !== frames.length)
    throw invalidOption(`there are ${labels.length} labels for ${frames.length} frames`);
  const encode = format === ".gif" ? writeGif : mp4Writer();
  const control = controlOf(options, "draw");
  const inputs = new Map<string, FileIdentity>();
  const scenes = frames.map((frame, i) => sceneOf(frame, panels, labels ? labels[i] : undefined, inputs));
  const output = singleFile(path, async (target) =>
    encode(resolve(target), { ...(await filmOf(scenes, options, labels !== false, control)), fps }),
  );
  await writeOutput(path, output, { overwrite: options.overwrite, inputs: () => [...inputs.values()] }, control);
}
