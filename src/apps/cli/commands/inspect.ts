import { resolve } from "node:path";
import type { Command } from "commander";
import type { Calibration } from "../../../core/calibration.ts";
import { isFolder } from "../../../core/files.ts";
import { formatShape } from "../../../core/geometry.ts";
import { formatBytes, formatCount, formatValues, plural } from "../../../core/text.ts";
import type { Inspection } from "../../../dataset/inspect.ts";
import { addSourceFlags, openOptions, type SourceFlags } from "../flags.ts";
import { fileBehind } from "../lent.ts";
import { printOutcome, table } from "../terminal.ts";

const CALIBRATION: readonly (readonly [name: Exclude<keyof Calibration, "ellipse">, label: string, unit: string])[] = [
  ["voltageKv", "Voltage", "kV"],
  ["semiangleMrad", "Semiangle", "mrad"],
  ["stepAngstrom", "Scan step", "Å"],
  ["pixelMrad", "Pixel", "mrad"],
  ["pixelPerAngstrom", "Pixel", "1/Å"],
];

function describeValue(
  found: Inspection,
  name: Exclude<keyof Calibration, "ellipse">,
  unit: string,
): string | undefined {
  const known = found.calibration[name];
  if (known) return `${formatValues(known.value)} ${unit} (${known.origin})`;
  if (name === "stepAngstrom" && found.uncalibratedStepAngstrom)
    return `uncalibrated (${found.uncalibratedStepAngstrom.origin})`;
  return name.startsWith("pixel") || !found.format ? undefined : "not recorded";
}

function describe(found: Inspection): string {
  const { scanShape, detectorShape, framesFound, framesExpected, files, problem } = found;
  const expected = framesExpected === undefined ? "" : ` of ${formatCount(framesExpected)} expected`;
  const rows: [string, string | undefined][] = [
    ["Format", found.format && [found.format, found.dataset].filter(Boolean).join(", ")],
    ["Scan", scanShape && `${formatShape(scanShape)} (${found.scanShapeOrigin})`],
    ["Series", found.scans ? plural(found.scans, "scan") : undefined],
    ["Detector", detectorShape && `${formatShape(detectorShape)} ${found.dtype}`],
    ["Frames", framesFound === undefined ? undefined : `${formatCount(framesFound)}${expected}`],
    ["On disk", `${formatBytes(files.reduce((sum, { bytes }) => sum + bytes, 0))} in ${plural(files.length, "file")}`],
    ...CALIBRATION.map(([name, label, unit]): [string, string | undefined] => [
      label,
      describeValue(found, name, unit),
    ]),
    ["Why", problem && `${problem.file && problem.file !== found.path ? `${problem.file}: ` : ""}${problem.reason}`],
    ["What to do", problem?.nextStep],
    ...found.warnings.map((warning): [string, string] => ["Warning", warning]),
  ];
  return `${found.path}: ${found.ready ? "ready" : "not ready"}\n${table(rows.filter((row): row is [string, string] => row[1] !== undefined))}`;
}

async function run(word: string, flags: SourceFlags & { json?: boolean }): Promise<void> {
  const [path, options] = fileBehind(word, openOptions(flags));
  const { formatOfFolder } = await import("../../../io/open-source.ts");
  const isOrdinaryFolder = isFolder(path) && !formatOfFolder(path);
  const listed = isOrdinaryFolder
    ? await (await import("../../../dataset/folders/discover.ts")).discover(path, options)
    : await (await import("../../../dataset/inspect.ts")).inspect(path, options);
  // A folder of frames is itself the acquisition.
  const [first, second] = [listed].flat();
  const found = !second && first?.path === resolve(path) ? first : listed;
  const text = [found].flat().map(describe).join("\n\n") || `There are no acquisitions in ${path}.`;
  printOutcome(flags.json, found, text);
}

export function addInspect(program: Command): void {
  const command = program
    .command("inspect")
    .description("show what a file or a folder holds, and whether each acquisition is complete")
    .argument("<FILE or DIR>", "an acquisition, or a folder to search for acquisitions")
    .option("--json", "print what was found as JSON, and nothing else; a folder gives a list");
  addSourceFlags(command).action(run);
}
