// From what a tab's form holds to the request for its job, and to the command that does the same.

import { acquisitionAt } from "../forms/file-choice.ts";
import { changed, type Flags, withPaths } from "../forms/flags.ts";
import { Failure } from "./client.ts";
import type { Among, Opened } from "./opened.ts";
import type { AnalysisForm } from "./protocol.ts";

/** The form's fields for further inputs hold no flags. */
export function orderOf(
  opened: Opened,
  { name, module, fields }: AnalysisForm,
  given: Flags,
  among?: Among,
): { body: object; command: string } {
  const inputs = fields.filter(({ isInput }) => isInput);
  const flags = changed(given, Object.fromEntries(inputs.map((input) => [input.name, undefined])));
  const listed = inputs.map(({ name: flag, help }) => {
    const other = acquisitionAt(given[flag]);
    if (other) return other;
    throw new Failure({ code: "invalid-option", flag, message: `Choose it from the list: ${help}.` });
  });
  const pathOf = (file: string): string => `${opened.described.command.folder}/${file}`;
  const others = listed.map(({ path }) => pathOf(path));
  return {
    body: {
      flags,
      select: among && { positions: among.positions },
      with: listed.map(({ id }) => `acquisitions/${id}`),
    },
    command: opened.command(module ? ["run", module] : name, withPaths(fields, flags, pathOf), { others, among }),
  };
}
