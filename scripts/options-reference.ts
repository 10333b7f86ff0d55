// Writes docs/options.md from the analyses' definitions. A test fails while it is out of date.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../ffi/package.ts";
import { ANALYSES } from "../src/analyses/registry.ts";
import type { Option, OptionTable } from "../src/core/options.ts";
import { CALIBRATION, READING, RUNNING, SELECTION } from "../src/dataset/options.ts";

const INTRODUCTION = `# Options

Look up an analysis's options here, or with \`stemkit COMMAND --help\`. Each analysis is a command, a library function, a
[batch step](batch.md) and an [HTTP job](serve.md), all with the same name. Use the flag with the command, and the name everywhere else.

A flag's value may carry a unit, as in \`--depth 40A\`. Every analysis's command also takes \`--out\`, \`--json\`, \`--tiff\`, \`--refresh\`
and \`--overwrite\`, and the shared options from [Calibration](#calibration) on.

<!-- Written by bun scripts/options-reference.ts, from the analyses' definitions. -->`;

const code = (text: string): string => `\`${text}\``;

function rowsOf(table: OptionTable, prefix = ""): string[] {
  return Object.entries(table).flatMap(([name, { flag, negated, help, kind }]) => {
    const flags = flag ? [flag, ...(negated ? [flag.replace("--", "--no-")] : [])] : [];
    const cells = [
      flags.map(code).join(", "),
      code(prefix + name),
      kind.expected,
      help[0].toUpperCase() + help.slice(1),
    ];
    return [
      `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`,
      ...rowsOf(kind.members ?? {}, `${name}.`),
    ];
  });
}

/** `describedIn` has the section in which each option was first described. Later ones only link to it. */
function section(title: string, text: string, table: OptionTable, describedIn = new Map<Option, string>()): string {
  const rows: string[] = [];
  const shared = new Map<string, string[]>();
  for (const [name, option] of Object.entries(table)) {
    const earlier = describedIn.get(option);
    if (earlier) shared.set(earlier, [...(shared.get(earlier) ?? []), code(option.flag?.split(" ")[0] ?? name)]);
    else rows.push(...rowsOf({ [name]: option }));
    describedIn.set(option, earlier ?? title);
  }
  const links = [...shared].map(
    ([earlier, flags]) => `It takes ${new Intl.ListFormat("en-GB").format(flags)} as [${earlier}](#${earlier}) does.`,
  );
  const head = ["| Flag | Name | Value in a script | Meaning |", "| --- | --- | --- | --- |"];
  const tables = rows.length > 0 ? [[...head, ...rows].join("\n")] : [];
  return [`## ${title}`, [text, ...links].join("\n"), ...tables].join("\n\n");
}

export function optionsReference(): string {
  const describedIn = new Map<Option, string>();
  const sections = [
    ...ANALYSES.map(({ name, summary, options, needsOneOf }) => {
      const needs = needsOneOf
        ? ` A command or a step needs one of ${needsOneOf.map((each) => `\`${each}\``).join(", ")}.`
        : "";
      return section(name, `${summary[0].toUpperCase()}${summary.slice(1)}.${needs}`, options, describedIn);
    }),
    section(
      "Calibration",
      "Give these as they were at the microscope, before any binning. Each overrides the value in the file. In a script, give them to `open` or to an analysis.",
      CALIBRATION,
    ),
    section(
      "Selecting",
      "These choose a part of the data. In a script, give them to `open` or `dataset.select`; in a batch step or a job, put them under `select`. A command also takes `--random N`, with `--seed`, for N positions drawn at random.",
      SELECTION,
    ),
    section(
      "Reading",
      "These say how to read a file that does not describe itself fully. In a script, give them to `open`.",
      READING,
    ),
    section(
      "Running",
      "Every function that reads data takes these. A batch or a server sets them once for all its work.",
      RUNNING,
    ),
  ];
  return `${[INTRODUCTION, ...sections].join("\n\n")}\n`;
}

if (import.meta.main) writeFileSync(join(packageRoot, "docs", "options.md"), optionsReference());
