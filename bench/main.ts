// `bun run bench`. docs/performance.md has the method.

import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command, Option } from "commander";
import { packageRoot } from "../ffi/package.ts";
import * as parse from "../src/apps/cli/values.ts";
import { messageOf } from "../src/core/errors.ts";
import { formatNumber } from "../src/core/text.ts";
import { compareLibraries } from "./compute/libraries.ts";
import { comparePrimes } from "./compute/primes.ts";
import { surveyCrystals } from "./crystals/survey.ts";
import { type Case, OPERATIONS } from "./harness/cases.ts";
import { compareBuilds } from "./harness/compare.ts";
import { fixtureOf } from "./harness/fixtures.ts";
import { type BenchRecord, BOUNDARIES, CACHE_STATES, keep, readRecords } from "./harness/record.ts";
import { type Sweep, sweep } from "./harness/sweep.ts";
import { formatTime, pageOf, recordsTable, withHeadlines } from "./page.ts";
import { CLAIMS, CONFIGURATIONS, measureConfiguration, ratioOf, standingOf } from "./registry.ts";
import { keepTable } from "./tables.ts";

function listOf<Value>(value: (text: string) => Value): (text: string) => Value[] {
  return (text) => text.split(",").map((each) => value(each));
}

function writePage(): void {
  const readme = join(packageRoot, "README.md");
  writeFileSync(readme, withHeadlines(readFileSync(readme, "utf8"), readRecords()));
  writeFileSync(join(packageRoot, "docs", "performance.md"), pageOf(readRecords()));
}

async function status(): Promise<void> {
  const next: string[] = [];
  for (const id of Object.keys(CONFIGURATIONS)) {
    const standing = await standingOf(id, readRecords());
    console.log(`${standing.padEnd(12)}${id}`);
    if (standing === "pending" || standing === "refuted") next.push(`  bun run bench run ${id}`);
  }
  console.log(next.length > 0 ? `\nNext:\n${next.join("\n")}` : "\nNothing is pending here.");
}

async function run(ids: string[], flags: { keep?: boolean }): Promise<void> {
  const records: BenchRecord[] = [];
  for (const id of ids.length > 0 ? ids : Object.keys(CONFIGURATIONS)) {
    if (!(id in CONFIGURATIONS)) throw new Error(`there is no configuration ${id}`);
    if (ids.length === 0 && (await standingOf(id, [])) === "unsupported") continue;
    const record = await measureConfiguration(CONFIGURATIONS[id]);
    console.log(`${id}: ${formatTime(record.p50Ms)} ${JSON.stringify(record.stagesMs ?? record.device)}`);
    records.push(record);
    if (flags.keep) keep(record);
  }
  for (const claim of CLAIMS) {
    const ratio = ratioOf(claim, records);
    if (ratio) console.log(`${claim.title}: ${formatNumber(ratio)} times as fast`);
  }
  if (flags.keep) writePage();
}

const program = new Command("bun run bench");
program
  .command("status", { isDefault: true })
  .description("where each required configuration stands, and what to run next")
  .action(status);
program
  .command("run")
  .description("measure required configurations (default: all)")
  .argument("[ID...]")
  .option("--no-keep", "leave the records as they are")
  .action(run);
program.command("page").description("write docs/performance.md from the records").action(writePage);
program
  .command("keep")
  .description("run another of these commands, and put what it prints into docs/performance.md")
  .argument("<WORDS...>")
  .allowUnknownOption()
  .action((words: string[]) => {
    keepTable(words);
    writePage();
  });
program
  .command("sweep")
  .description("every command, and the same through TypeScript, Python and HTTP, beside its peer and as its job grows")
  .option("--only <LIST>", "the commands to time (default: all)", listOf(String))
  .option("--doors <LIST>", "command, TypeScript, Python, HTTP, peer (default: all)", listOf(String))
  .option("--cpu", "go by CPU time, on a computer that is busy")
  .action(async (flags) => {
    if (!(await (await import("./sweep/sweep.ts")).sweepFeatures(flags))) process.exitCode = 1;
  });
program
  .command("combinations")
  .description("every combination of the listed values")
  .option("--operation <LIST>", OPERATIONS.join(", "), listOf(String))
  .option("--backend <LIST>", "such as cpu,cuda", listOf(String))
  .option("--fixture <LIST>", "fixtures or files", listOf(String))
  .option("--shape <LIST>", "of the scan, such as 64x64,128x256", listOf(parse.shape))
  .option("--dtype <LIST>", "uint8, uint16, uint32", listOf(String))
  .option("--bin <LIST>", "of the detector", listOf(parse.number))
  .option("--threads <LIST>", "such as 1,2", listOf(parse.number))
  .addOption(new Option("--cache-state <STATE>").choices(Object.keys(CACHE_STATES)))
  .addOption(new Option("--boundary <BOUNDARY>").choices(BOUNDARIES))
  .option("--samples <N>", "default: 7", parse.number)
  .option("--keep", "add the results to the records")
  .action(async ({ keep: keeping, ...choices }: Sweep & { keep?: boolean }) => {
    const records = await Array.fromAsync(sweep(choices));
    for (const record of keeping ? records : []) keep(record);
    if (keeping) writePage();
    console.log(recordsTable(records));
  });
program
  .command("compare")
  .description("is B faster or slower than A? Each is a checkout or an executable")
  .argument("<A>")
  .argument("<B>")
  .addOption(new Option("--operation <NAME>").choices(OPERATIONS).default("screen"))
  .option("--fixture <NAME>", "a fixture or a file", "bench")
  .option("--rounds <N>", "an even number", parse.number, 10)
  .action(async (a: string, b: string, flags: Pick<Case, "operation"> & { fixture: string; rounds: number }) => {
    const { verdict, ...range } = await compareBuilds(
      [resolve(a), resolve(b)],
      flags.operation,
      await fixtureOf(flags.fixture),
      flags.rounds,
    );
    console.log(
      `${verdict}: B takes ${range.ratio.toFixed(3)} of A's time (95%: ${range.low.toFixed(3)} to ${range.high.toFixed(3)})`,
    );
    if (verdict === "slower") process.exitCode = 1;
  });
program
  .command("layouts")
  .description("screening and convert on ordinary layouts, beside h5py with NumPy")
  .option("--layouts <LIST>", "default: all", listOf(String))
  .option("--operations <LIST>", "screen, convert", listOf(String))
  .option("--fixture <NAME>", "whose frames are saved in each layout", "bench")
  .option("--side <N>", "of the part of its scan that is saved", parse.number, 128)
  .option("--rounds <N>", "timed after the first", parse.number, 3)
  .action(async (flags) => {
    if (!(await (await import("./reading/layouts.ts")).compareLayouts(flags))) process.exitCode = 1;
  });
program
  .command("drag")
  .description("the images that the viewer paints in a second while its detector is dragged, in Chromium")
  .option("--fixture <NAME>", "which is held in memory", "bench")
  .option("--seconds <N>", "of each drag", parse.number, 6)
  .action(async ({ fixture, seconds }: { fixture: string; seconds: number }) => {
    if (!(await (await import("./apps/drag.ts")).measureDragging(fixture, seconds))) process.exitCode = 1;
  });
program
  .command("python")
  .description("a frame, an SSB step and a whole scan in Python, beside TypeScript and h5py")
  .option("--fixture <NAME>", "whose frames are read; two copies of them must fit in memory", "bench")
  .option("--rounds <N>", "of reading the whole scan, after the first", parse.number, 5)
  .action(async ({ fixture, rounds }: { fixture: string; rounds: number }) => {
    if (!(await (await import("./apps/python-scans.ts")).comparePython(fixture, rounds))) process.exitCode = 1;
  });
program
  .command("live")
  .description("the rate, the lag and the memory of recording a stream, beside LiberTEM-live")
  .option("--parts <LIST>", "rate, peer, focus, memory, simulators (default: all)", listOf(String))
  .action(async ({ parts }: { parts?: string[] }) => {
    if (!(await (await import("./apps/live.ts")).measureLive(parts))) process.exitCode = 1;
  });
program
  .command("formats")
  .description("screening DM4, MRC and bare frames beside .npy, and Zarr beside zarr with NumPy")
  .option("--formats <LIST>", "default: all", listOf(String))
  .option("--fixture <NAME>", "whose frames are saved in each format", "bench")
  .option("--side <N>", "of the part of its scan that is saved", parse.number, 128)
  .option("--rounds <N>", "timed after the first", parse.number, 15)
  .action(async (flags) => {
    if (!(await (await import("./reading/formats.ts")).compareFormats(flags))) process.exitCode = 1;
  });
program
  .command("primes")
  .description("what a prime side costs, against the nearest power of two")
  .option("--screening <SIDE>", "of the scan that is screened", parse.number, 1021)
  .option("--phase <SIDE>", "of the scan for ssb and parallax", parse.number, 257)
  .option("--rounds <N>", "how many times each runs", parse.number, 5)
  .action(async ({ screening, phase, rounds }: { screening: number; phase: number; rounds: number }) => {
    if (!(await comparePrimes(screening, phase, rounds))) process.exitCode = 1;
  });
program
  .command("orientation")
  .description("how many positions of simulated polycrystals are right, beside pyxem")
  .option("--peer", "run pyxem on every scan, and not only where it sets the target")
  .action(async ({ peer = false }: { peer?: boolean }) => {
    if (!(await (await import("./orientation/compare.ts")).compareAccuracy(peer))) process.exitCode = 1;
  });
program
  .command("orientation-speed")
  .description("the time of an orientation map beside pyxem's, how it grows, and the memory of a large one")
  .option("--rounds <N>", "how many times ours runs", parse.number, 5)
  .action(async ({ rounds }: { rounds: number }) => {
    if (!(await (await import("./orientation/compare.ts")).compareSpeed(rounds))) process.exitCode = 1;
  });
program
  .command("cluster")
  .description("how well classes match the grains of simulated polycrystals, and their time beside scikit-learn's")
  .option("--rounds <N>", "how many times each runs", parse.number, 3)
  .action(async ({ rounds }: { rounds: number }) => {
    if (!(await (await import("./analyses/cluster.ts")).compareCluster(rounds))) process.exitCode = 1;
  });
program
  .command("strain")
  .description("strain maps beside py4DSTEM's disk search, on simulated nanobeam scans")
  .option("--rounds <N>", "how many times ours runs on each", parse.number, 5)
  .action(async ({ rounds }: { rounds: number }) => {
    if (!(await (await import("./analyses/strain.ts")).compareStrain(rounds))) process.exitCode = 1;
  });
program
  .command("cryo")
  .description("how well ssb, parallax and ptycho show protein shells in ice")
  .action(async () => {
    if (!(await (await import("./analyses/cryo.ts")).surveyCryo())) process.exitCode = 1;
  });
program
  .command("drift")
  .description("drift on two images of 256 × 256, beside another checkout's")
  .argument("<CHECKOUT>")
  .option("--rounds <N>", "how many times each runs", parse.number, 3)
  .action(async (checkout: string, { rounds }: { rounds: number }) => {
    if (!(await (await import("./analyses/drift.ts")).compareDrift(resolve(checkout), rounds))) process.exitCode = 1;
  });
program
  .command("awkward")
  .description("large frames, many files and radial beside another checkout; TIFF and Fortran order beside Python")
  .argument("<CHECKOUT>")
  .option("--rounds <N>", "timed after the first", parse.number, 3)
  .action(async (checkout: string, { rounds }: { rounds: number }) => {
    if (!(await (await import("./reading/awkward.ts")).compareAwkward(resolve(checkout), rounds))) process.exitCode = 1;
  });
program
  .command("map")
  .description("a user's radial variance by map, beside fold and LiberTEM, and in C beside radial")
  .option("--size <MIB>", "of the scan", parse.number, 1024)
  .option("--rounds <N>", "timed after the first", parse.number, 5)
  .action(async ({ size, rounds }: { size: number; rounds: number }) => {
    if (!(await (await import("./analyses/map.ts")).compareMap(size, rounds))) process.exitCode = 1;
  });
program
  .command("libraries")
  .description("our FFT, Blosc and LZF beside pocketfft, c-blosc and liblzf")
  .option("--pocketfft <FOLDER>", "where pocketfft_hdronly.h is, if not with the system's headers")
  .action(({ pocketfft }: { pocketfft?: string }) => compareLibraries(pocketfft));
program
  .command("fields")
  .description("fields beside screen, on one scan of magnetic domains and one without a field")
  .option("--rounds <N>", "how many times each runs", parse.number, 5)
  .action(async ({ rounds }: { rounds: number }) => {
    if (!(await (await import("./analyses/fields.ts")).compareFields(rounds))) process.exitCode = 1;
  });
program
  .command("loops")
  .description("what the native twin of each loop saves a process that screens a scan")
  .option("--rounds <N>", "of each kind of process", parse.number, 21)
  .action(async ({ rounds }) => (await import("./compute/loops.ts")).compareLoops(rounds));
program
  .command("gpu")
  .description("each analysis on the CPU and on every GPU")
  .option("--peer", "also time PtyRAD on the same GPU")
  .action(async ({ peer = false }: { peer?: boolean }) => (await import("./compute/gpu.ts")).compareGpus(peer));
program
  .command("ptycho")
  .description("iterative ptychography of a thin and a thick crystal, beside PtyRAD")
  .option("--peer-passes <N>", "after which PtyRAD is stopped, if it has not reached the target", parse.number, 200)
  .action(async ({ peerPasses }) => (await import("./analyses/ptycho.ts")).comparePtycho(peerPasses));
program
  .command("ptycho-speed")
  .description("iterative ptychography of those two crystals, beside another checkout's")
  .argument("<CHECKOUT>")
  .option("--rounds <N>", "how many times each is run", parse.number, 5)
  .action(async (checkout: string, { rounds }: { rounds: number }) => {
    if (!(await (await import("./analyses/ptycho.ts")).racePtycho(resolve(checkout), rounds))) process.exitCode = 1;
  });
program
  .command("ptycho-crystals")
  .description("how near iterative ptychography comes to the true phase of the survey's crystals")
  .option("--count <N>", "how many", parse.number, 40)
  .action(async ({ count }) => (await import("./crystals/ptycho-survey.ts")).surveyPtycho(count));
program
  .command("ptycho-thick")
  .description("iterative ptychography of thick, tilted and sheared crystals, told only the nominal optics")
  .option("--first <N>", "the first crystal's seed", parse.number, 0)
  .option("--count <N>", "how many", parse.number, 24)
  .action(async ({ first, count }: { first: number; count: number }) => {
    if (!(await (await import("./crystals/thick-survey.ts")).surveyThick(first, count))) process.exitCode = 1;
  });
program
  .command("detector-phase")
  .description("whether real detectors give the phase that their electrons would, if cleanly counted")
  .option("--first <N>", "the first draw's seed", parse.number, 0)
  .option("--count <N>", "how many", parse.number, 40)
  .action(async ({ first, count }: { first: number; count: number }) => {
    if (!(await (await import("./crystals/detector-survey.ts")).surveyDetectors(first, count))) process.exitCode = 1;
  });
program
  .command("ptycho-scaling")
  .description("the time and memory of a multislice pass, on a large scan and on a tenth of it")
  .option("--side <N>", "of the large scan", parse.number, 256)
  .action(async ({ side }) => (await import("./analyses/ptycho.ts")).scalePtycho(side));
program
  .command("crystals")
  .description("how often the commands are right on simulated crystals, and sure of it")
  .option("--first <N>", "the first crystal's seed", parse.number, 0)
  .option("--count <N>", "how many", parse.number, 40)
  .option("--keep", "put the table into the manual")
  .action(async ({ first, count, keep: keeping = false }: { first: number; count: number; keep?: boolean }) => {
    if (!(await surveyCrystals(first, count, keeping))) process.exitCode = 1;
  });

await program.parseAsync().catch((error) => {
  console.error(`bench: ${messageOf(error)}`);
  process.exitCode = 1;
});
