import type { Command } from "commander";
import { BACKEND_NAMES, type BackendName, chooseBackend, resolveBackendName } from "../../../compute/choose.ts";
import { checkChoice } from "../../../core/checks.ts";
import { invalidOption } from "../../../core/errors.ts";
import { formatNumber } from "../../../core/text.ts";
import { RUNNING } from "../../../dataset/options.ts";
import { DISK, PROBE, UPSAMPLE } from "../../../instrument/options.ts";
import type { Verdict } from "../../parity/parity.ts";
import { addFlags, addSourceFlags, type OutputFlags, openOptions, optionsFrom } from "../flags.ts";
import { printError, printOutcome, table, writingWithBar } from "../terminal.ts";

const OPTIONS = { ...DISK, ...PROBE, ...UPSAMPLE, threads: RUNNING.threads, memoryBytes: RUNNING.memoryBytes };

interface Flags extends OutputFlags {
  backend?: string[];
  goldens?: string;
  recapture?: boolean;
}

/** Named back ends must all run; by default, those that can. */
async function backendsOf(named: readonly string[] | undefined): Promise<BackendName[]> {
  const usable = new Set<BackendName>();
  for (const each of named ?? ["cpu", "webgpu", "cuda", "metal"]) {
    const backend = await resolveBackendName(checkChoice("a back end", each, BACKEND_NAMES));
    await chooseBackend({ backend }).then(
      () => usable.add(backend),
      (error) => (named || backend === "cpu" ? Promise.reject(error) : undefined),
    );
  }
  usable.delete("reference");
  if (usable.size === 0) throw invalidOption("name a back end other than the reference");
  return [...usable];
}

function describe({ backend, operation, device, holds, comparisons, failure }: Verdict): string {
  const rows = comparisons.map(({ name, maxError, p99Error, holds }): [string, string] => [
    name,
    `${holds ? "ok    " : "BROKEN"}  ${maxError === 0 ? "equal" : `max ${formatNumber(maxError, 2)}, p99 ${formatNumber(p99Error, 2)}`}`,
  ]);
  return `${operation} on ${backend}${device ? ` (${device})` : ""}: ${holds ? "passes" : "FAILS"}\n${failure ? `  ${failure}` : table(rows)}`;
}

async function run(file: string, flags: Flags): Promise<void> {
  const { goldens, recapture } = flags;
  if (recapture && !goldens) throw invalidOption("--recapture needs --goldens DIR");
  const [{ open }, { folderFor, parity }] = await Promise.all([
    import("../../../dataset/dataset.ts"),
    import("../../parity/parity.ts"),
  ]);
  using dataset = await open(file, openOptions(flags));

  const options = {
    ...optionsFrom(OPTIONS, flags),
    goldens,
    recapture,
    backends: await backendsOf(flags.backend),
    out: flags.out ?? folderFor(dataset),
  };
  const verdicts = await writingWithBar((watching) => parity(dataset, { ...options, ...watching }));
  printOutcome(flags.json, verdicts, verdicts.map(describe).join("\n"));
  const failed = verdicts.filter(({ holds }) => !holds).map(({ operation, backend }) => `${operation} on ${backend}`);
  if (failed.length === 0) return;
  printError(`stemkit: ${file}: gates are broken by ${failed.join(", ")}. Do not trust such a back end here.`);
  process.exitCode = 1;
}

export function addParity(program: Command): void {
  const command = program
    .command("parity")
    .description("check that the back ends agree with the reference; that is slow, so select a small --region")
    .argument("<FILE>", "the acquisition to compare them on")
    .option(
      "--backend <NAMES>",
      "which back ends to check, such as cpu,webgpu (default: all that can run here)",
      (text, before: string[] = []) => [...before, ...text.split(",")],
    )
    .option("--goldens <DIR>", "compare with the reference's results that are saved in this folder")
    .option("--recapture", "run the reference, and save its results in the --goldens folder")
    .option("--out <DIR>", "the folder to save each back end's bundles in (default: NAME_parity)")
    .option("--json", "print the verdicts as JSON, and nothing else");
  addSourceFlags(addFlags(command, OPTIONS)).action(run);
}
