// Checks a pipeline before any work starts. Unknown keys are faults: a misspelt one would silently do nothing.
import type { Definition } from "../../analyses/definition.ts";
import { checkKinds } from "../../analyses/inputs.ts";
import { ANALYSES } from "../../analyses/registry.ts";
import { SCREEN_OPTIONS } from "../../analyses/screen/options.ts";
import { DTYPES } from "../../core/arrays.ts";
import { invalidOption, StemkitError } from "../../core/errors.ts";
import {
  choice,
  firstFault,
  isRecord,
  kindOf,
  type Option,
  type OptionTable,
  objectOf,
  plainOption,
  SWITCH,
  whole,
} from "../../core/options.ts";
import { type CalibrationOptions, overrideCalibration } from "../../dataset/calibration.ts";
import { CALIBRATION, OPENING, SELECTION } from "../../dataset/options.ts";
import { analysisOfStep } from "./step-analysis.ts";
import { INPUT_FORM, stepIn } from "./step-inputs.ts";

type Fields = Readonly<Record<string, unknown>>;

const holding = (members: OptionTable): Option => plainOption(objectOf(members));

const NAME = kindOf("the letters A to Z, digits, _ or -, and not arrays, images or screen", (name) =>
  /^(?!(arrays|images|screen)$)[\w-]{1,64}$/i.test(typeof name === "string" ? name : ""),
);
const EVERY_STEP = {
  name: plainOption(NAME),
  run: plainOption(kindOf("", () => true)),
  select: holding({ ...SELECTION, ...CALIBRATION }),
};
const INPUTS = plainOption(
  kindOf(
    'a list such as ["*_0", "*_90"] or ["*/disks"]',
    (inputs) => Array.isArray(inputs) && inputs.every((input) => typeof input === "string" && INPUT_FORM.test(input)),
  ),
);
const CONVERT = {
  format: plainOption(choice(["arina", "emd", "hspy", "npy"])),
  center: plainOption(SWITCH),
  electrons: plainOption(SWITCH),
  dtype: plainOption(choice([...DTYPES, "scaled_uint16"])),
  saturate: plainOption(SWITCH),
  framesPerShard: plainOption(whole(1)),
};
const CUSTOM = {
  version: plainOption(kindOf("text or a number", (value) => ["string", "number"].includes(typeof value))),
};
const PIPELINE = {
  open: holding(OPENING),
  screen: holding(SCREEN_OPTIONS),
  steps: plainOption(kindOf("a list of steps", (steps) => Array.isArray(steps) && steps.every(isRecord))),
};

function faultAgainst(table: OptionTable, values: object, prefix = ""): string | undefined {
  const fault = firstFault(table, values, true, prefix);
  return fault && `at ${fault.path}: ${JSON.stringify(fault.path.split(".").at(-1))} ${fault.problem}`;
}

/** What the library itself would refuse, for every acquisition alike. */
function refusal(at: string, check: () => unknown): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    if (error instanceof StemkitError) return `at ${at}: ${error.message.replace(/\.$/, "")}`;
    throw error;
  }
}

/** `earlier` are the steps before it. */
function checkStepInputs(analysis: Definition, step: Fields, earlier: readonly Fields[]): void {
  const inputs = (step.inputs ?? ["*"]) as readonly string[];
  const steps = inputs.map(stepIn);
  if (analysis.inputs.length > 1 && !step.inputs)
    throw invalidOption(`${analysis.name} needs inputs, ${INPUTS.kind.expected}`);
  checkKinds(
    analysis,
    steps.map((name) => (name ? "result" : "dataset")),
  );
  const results = ["screen", ...earlier.filter(analysisOfStep).map(({ name, run }) => name ?? run)];
  const unknown = steps.find((name) => name && !results.includes(name));
  if (unknown) throw invalidOption(`no earlier analysis is named ${unknown}, only ${results.join(", ")}`);
  if (step.select && steps.every(Boolean))
    throw invalidOption("the selection of a result is already made. Select in the step that makes it");
  if (!inputs[0].includes("*") && inputs.some((input) => input.includes("*")))
    throw invalidOption("a * stands for what it matched in the first input, which has none");
}

async function faultInStep(step: Fields, at: string, earlier: readonly Fields[]): Promise<string | undefined> {
  const analysis = analysisOfStep(step);
  const isCustom = typeof step.run === "function";
  if (!analysis && !isCustom && step.run !== "convert")
    return `at ${at}.run: expected ${ANALYSES.map(({ name }) => name).join(", ")}, convert, a module's path or a function`;
  const own = analysis ? { ...analysis.options, ...CALIBRATION, inputs: INPUTS } : isCustom ? CUSTOM : CONVERT;
  const fault = faultAgainst({ ...EVERY_STEP, ...own }, step, `${at}.`);
  if (fault) return fault;
  if (!NAME.accepts(step.name ?? step.run)) return `at ${at}.name: this step needs a name`;
  if (step.run === "convert" && !step.format) return `at ${at}.format: it must be ${CONVERT.format.kind.expected}`;
  if (analysis?.needsOneOf?.every((name) => !step[name])) return `at ${at}: give ${analysis.needsOneOf.join(" or ")}`;
  const computation = await analysis?.computation();
  return refusal(at, () => {
    for (const given of [step.select ?? {}, step]) overrideCalibration({}, given as CalibrationOptions);
    if (analysis) checkStepInputs(analysis, step, earlier);
    computation?.check?.(step);
  });
}

/** Where the first fault lies, and what it is. */
export async function faultIn(contents: unknown): Promise<string | undefined> {
  if (!isRecord(contents)) return "at its top: expected an object with open, screen or steps";
  const outer = faultAgainst(PIPELINE, contents) ?? refusal("open", () => overrideCalibration({}, contents.open ?? {}));
  if (outer) return outer;
  const names = new Set<string>();
  const steps = (contents.steps ?? []) as Fields[];
  for (const [i, step] of steps.entries()) {
    const fault = await faultInStep(step, `steps.${i}`, steps.slice(0, i));
    if (fault) return fault;
    const name = String(step.name ?? step.run);
    if (names.size === names.add(name.toLowerCase()).size) return `at steps.${i}: another step has the name ${name}`;
  }
  return undefined;
}
