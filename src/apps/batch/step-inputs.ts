// What a step's `inputs` name: "*_90" is another acquisition in this one's folder, and "*_90/ssb" a step's result of it.
import { dirname } from "node:path";
import { StemkitError } from "../../core/errors.ts";
import { byNumberedName } from "../../core/text.ts";
import { acquisitionName } from "../../dataset/dataset.ts";

interface Located {
  readonly path: string;
}

export interface Reference<Of> {
  readonly of: Of;
  /** Without one, the frames themselves are meant. */
  readonly step?: string;
}

/** One * and one # at most, so that matching is unambiguous and quick. */
export const INPUT_FORM: RegExp = /^(?!.*\*.*\*)(?!.*#.*#)[^/]+(\/[\w-]+)?$/;

export const stepIn = (input: string): string | undefined => input.split("/")[1];

const literal = (text: string): string =>
  text.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);

/** `star` is the expression that a * stands for. A # stands for any number. */
function patternOf(input: string, star: string): RegExp {
  const pieces = input.split("/")[0].split(/([*#])/);
  const expression = pieces.map((piece) => (piece === "*" ? star : piece === "#" ? "\\d+" : literal(piece))).join("");
  return new RegExp(`^${expression}$`, "u");
}

/** Undefined if `own` is not what the first input names: the step is then not for it. Otherwise the matches of each. */
export function matchesOf<Of extends Located>(
  inputs: readonly string[],
  own: Of,
  all: readonly Of[],
): Reference<Of>[][] | undefined {
  const match = patternOf(inputs[0], "([^]*)").exec(acquisitionName(own.path));
  if (!match) return undefined;
  const beside = inputs.length > 1 ? all.filter(({ path }) => dirname(path) === dirname(own.path)) : [];
  return inputs.map((input, index) => {
    const pattern = patternOf(input, literal(match[1] ?? ""));
    const found = index === 0 ? [own] : beside.filter(({ path }) => pattern.test(acquisitionName(path)));
    return found.sort((a, b) => byNumberedName(a.path, b.path)).map((of) => ({ of, step: stepIn(input) }));
  });
}

/** Each once, in their order. */
export function referencesOf<Of extends Located>(
  inputs: readonly string[],
  matches: readonly Reference<Of>[][],
): Reference<Of>[] {
  const lacking = inputs.find((_, index) => matches[index].length === 0);
  if (lacking)
    throw new StemkitError("incomplete", `nothing in this acquisition's folder matches the input ${lacking}`, {
      nextStep: "Check the step's inputs, or run the batch again once that is recorded",
    });
  return [...new Map(matches.flat().map((each) => [`${each.of.path}/${each.step}`, each])).values()];
}
