// What the benchmarks that print a table of their own last printed, kept for docs/performance.md.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMPUTER, revisionOf } from "./harness/measure.ts";

const FOLDER = join(import.meta.dirname, "tables");

export function originOf(command: string, computer: string, date: string, revision: string): string {
  return `From \`bun run bench ${command}\` on ${computer}, on ${date}, at revision ${revision}.`;
}

/** `words` are those after `bun run bench`. A missed target is kept too, since the table shows it. */
export function keepTable(words: readonly string[]): void {
  const { stdout } = Bun.spawnSync([process.execPath, join(import.meta.dirname, "main.ts"), ...words], {
    stderr: "inherit",
  });
  const printed = stdout.toString().trim();
  if (!printed) throw new Error(`${words[0]} printed nothing`);
  console.log(printed);
  const date = new Date().toISOString().slice(0, 10);
  const origin = originOf(words.join(" "), COMPUTER, date, revisionOf());
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, `${words[0]}.md`), `${printed}\n\n${origin}\n`);
}

export function keptTable(command: string): string {
  const path = join(FOLDER, `${command}.md`);
  return existsSync(path) ? readFileSync(path, "utf8").trim() : `Pending: \`bun run bench keep ${command}\`.`;
}

type Cells = readonly (string | number)[];

export function tableOf(columns: Cells, rows: readonly Cells[]): string {
  return [columns, columns.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function printTable(columns: Cells, rows: readonly Cells[]): void {
  console.log(tableOf(columns, rows));
}
