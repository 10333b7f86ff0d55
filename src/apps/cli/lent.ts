// Scans that a host holds open, and lends to a command in place of paths.
import type { Dataset, OpenOptions } from "../../dataset/dataset.ts";

export interface LentScan {
  readonly path: string;
  readonly options: OpenOptions;
  /** With a command's own options on top. The caller closes it. */
  borrow(options: OpenOptions): Promise<Dataset>;
}

/** By the word that stands for each among the command's arguments. */
export const lentScans: Map<string, LentScan> = new Map();

export async function openInput(word: string, options: OpenOptions): Promise<Dataset> {
  return await (lentScans.get(word)?.borrow(options) ?? (await import("../../dataset/dataset.ts")).open(word, options));
}

/** The path that a word stands for, and how to read it. */
export function fileBehind(word: string, options: OpenOptions): [path: string, options: OpenOptions] {
  const scan = lentScans.get(word);
  return [scan?.path ?? word, { ...scan?.options, ...options }];
}
