// What the benchmarks that print a table of their own last printed, kept for docs/performance.md.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMPUTER, revisionOf } from "./measure.ts";

const FOLDER = join(import.meta.dirname, "tables");

/** `words` are those after `bun run bench`. A missed target is kept too, since the table shows it. */
export function keepTable(words: readonly string[]): void {
  const { stdout } = Bun.spawnSync([process.execPath, join(import.meta.dirname, "main.ts"), ...words], {
    stderr: "inherit",
  });
  const printed = stdout.toString().trim();
  if (!printed) throw new Error(`${words[0]} printed nothing`);
  console.log(printed);
  const table = /^\| ?---/m.test(printed) ? printed : `\`\`\`text\n${printed}\n\`\`\``;
  const date = new Date().toISOString().slice(0, 10);
  const origin = `From \`bun run bench ${words.join(" ")}\` on ${COMPUTER}, on ${date}, at revision ${revisionOf()}.`;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, `${words[0]}.md`), `${table}\n\n${origin}\n`);
}

export function keptTable(command: string): string {
  const path = join(FOLDER, `${command}.md`);
  return existsSync(path) ? readFileSync(path, "utf8").trim() : `Pending: \`bun run bench keep ${command}\`.`;
}

export function printTable(columns: readonly string[], rows: readonly (readonly string[])[]): void {
  for (const cells of [columns, columns.map(() => "---"), ...rows]) console.log(`| ${cells.join(" | ")} |`);
}
