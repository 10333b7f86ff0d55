// The syntax of a CIF. The small parsers on npm split a quoted name at an apostrophe, or stop at a letter such as ü.
import { StemkitError } from "../errors.ts";

/** The values of each tag: one, or a loop's column. Tags are in lower case, with `_` for `.`. `?` and `.` are empty. */
export type CifBlock = ReadonlyMap<string, readonly string[]>;

/** A comment, a field of text, a quoted value, or a bare word. A quote closes only before a space. */
const TOKEN = /#[^\n]*|^;([\s\S]*?)(\n;|$(?![\s\S]))|(['"])([^\n]*?)(?:\3(?=\s|$)|$)|(\S+)/gm;

export function badCif(file: string, reason: string, nextStep = "Mend it, or export it again"): StemkitError {
  return new StemkitError("corrupt", reason, { file, nextStep });
}

export function parseCif(given: string, file: string): CifBlock[] {
  const text = given.replace(/\r\n?/g, "\n");
  const blocks = [new Map<string, string[]>()];
  /** The tags that await values, and how many they have had. */
  let open = { tags: [] as string[], columns: [] as string[][], values: 0, isLoop: false, at: 0 };
  const fault = (at: number, problem: string): StemkitError =>
    badCif(file, `line ${text.slice(0, at).split("\n").length}: ${problem}`);

  function begin(at: number, isLoop: boolean): void {
    const { tags, values } = open;
    // A ragged loop of authors harms nothing.
    if (open.isLoop && values % tags.length > 0 && /^_(atom_site|symmetry|space_group)/.test(tags[0]))
      throw fault(open.at, `the loop of ${tags[0]} has ${values} values, which do not fill its ${tags.length} columns`);
    open = { tags: [], columns: [], values: 0, isLoop, at };
  }

  for (const { 0: whole, 1: field, 2: end, 4: quoted, 5: word = "", index } of text.matchAll(TOKEN)) {
    if (whole[0] === "#") continue;
    if (end === "") throw fault(index, "a text that begins with a semicolon never ends");
    if (/^(data_|loop_$)/i.test(word)) {
      begin(index, /^l/i.test(word));
      if (!open.isLoop) blocks.push(new Map());
    } else if (word[0] === "_") {
      if (!open.isLoop || open.values > 0) begin(index, false);
      const tag = word.toLowerCase().replaceAll(".", "_");
      const column: string[] = [];
      open.tags.push(tag);
      open.columns.push(column);
      blocks[blocks.length - 1].set(tag, column);
    } else open.columns[open.values++ % open.tags.length]?.push(field ?? quoted ?? word.replace(/^[?.]$/, ""));
  }
  begin(text.length, false);
  return blocks.filter((block) => block.size > 0);
}
