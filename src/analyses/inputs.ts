// What an analysis can be given, and how its result records that.
import { dtypeOf, type NdArray, product } from "../core/arrays.ts";
import { invalidOption } from "../core/errors.ts";
import type { FileIdentity } from "../core/files.ts";
import { type Dataset, viewOf } from "../dataset/dataset.ts";
import { type Origin, type Result, sha256, sourceAsOpened } from "../dataset/provenance.ts";

/** A real image of a scan, with the .npy file that a command read it from. */
export type ScanImage = NdArray & { readonly name?: string; readonly file?: FileIdentity };

export type Input = Dataset | Result | ScanImage;

/** The input of an analysis that takes one, or else the list of them. */
export type Given = Input | readonly Input[];

export type InputKind = "dataset" | "result" | "image";

/** One argument of an analysis. */
export interface Slot {
  /** As the command's help shows it, such as FILE. */
  readonly name: string;
  readonly help?: string;
  readonly takes: readonly InputKind[];
  /** It takes a list of one or more, and is the only argument. */
  readonly isList?: boolean;
  /** The analysis that a dataset first goes through. The server keeps its result, so that other options read no frames. */
  readonly by?: string;
}

interface Taker {
  readonly name: string;
  readonly inputs: readonly Slot[];
}

export const ONE_DATASET: readonly Slot[] = [{ name: "FILE", help: "the acquisition to analyse", takes: ["dataset"] }];

const WORDS = { dataset: "a dataset", result: "a result", image: "a real image" };

export const isResult = (input: Input): input is Result => "operation" in Object(input);
export const isImage = (input: Input): input is ScanImage => "data" in Object(input);
export const isDataset = (input: Input): input is Dataset => !isResult(input) && !isImage(input);

export const listOf = (given: Given): readonly Input[] => [given].flat();

export function takesSeveral({ inputs }: Taker): boolean {
  return inputs.length > 1 || inputs[0].isList === true;
}

export function slotAt({ inputs }: Taker, index: number): Slot {
  return inputs[Math.min(index, inputs.length - 1)];
}

export function checkKinds(taker: Taker, kinds: readonly InputKind[]): void {
  const { name, inputs } = taker;
  if (inputs[0].isList ? kinds.length === 0 : kinds.length !== inputs.length)
    throw invalidOption(
      `the number of inputs of ${name} must be ${inputs[0].isList ? "at least " : ""}${inputs.length}, not ${kinds.length}`,
    );
  for (const [index, kind] of kinds.entries()) {
    const { takes } = slotAt(taker, index);
    if (!takes.includes(kind))
      throw invalidOption(`${name} takes ${takes.map((each) => WORDS[each]).join(" or ")}, and not ${WORDS[kind]}`);
  }
}

export function checkInputs(taker: Taker, inputs: readonly Input[]): void {
  checkKinds(
    taker,
    inputs.map((input) => (isResult(input) ? "result" : isImage(input) ? "image" : "dataset")),
  );
  // Whatever is neither a result nor an image must be an open dataset.
  for (const dataset of inputs.filter(isDataset)) viewOf(dataset);
  for (const { data, shape } of inputs.filter(isImage))
    if (!dtypeOf(data) || shape?.length !== 2 || data.length !== product(shape))
      throw invalidOption("an image must be { dtype, shape, data }, with two axes and real values");
}

/** `fallbackName` is for an image that has none. */
export function originOf(input: Input, fallbackName = "image"): Origin {
  if (isDataset(input)) return sourceAsOpened(viewOf(input));
  if (isResult(input)) return { ...input.source, result: { operation: input.operation, key: input.key } };
  const { name = fallbackName, file, shape, dtype, data } = input;
  return { name, path: file?.path, image: { shape, dtype, sha256: sha256(data) }, files: file ? [file] : [] };
}

/** The source of a result of several inputs. */
export function jointSource(inputs: readonly Origin[]): Origin {
  const names = inputs.map(({ name }) => name);
  const name = names.length > 2 ? `${names[0]} to ${names.at(-1)}` : names.join(" and ");
  return { name, inputs, files: inputs.flatMap(({ files }) => files) };
}

/** The source that a result of these will have. */
export function sourceOf(taker: Taker, inputs: readonly Input[]): Origin {
  if (takesSeveral(taker)) return jointSource(inputs.map((input) => originOf(input)));
  return isResult(inputs[0]) ? inputs[0].source : originOf(inputs[0]);
}
