// `stemkit live --serve` against the player on the same cores, watched as its page watches it.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../ffi/package.ts";
import { open, pattern, save } from "../../mod.ts";
import { unpacked } from "../../src/apps/live/page/protocol.ts";
import type { ScanRecord } from "../../src/apps/live/summary.ts";
import { toFloat64 } from "../../src/core/arrays.ts";
import { median, sum } from "../../src/core/maths.ts";
import { formatCount, formatNumber } from "../../src/core/text.ts";
import { CALIBRATION, fixtureOf, PROBE } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { procNumber } from "../harness/measure.ts";
import { linesOf, scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";
import { printTable } from "../tables.ts";
import { checkSimulators } from "./live-simulators.ts";

const ARINA_RATE = 120_000;
const TARGETS = { lagSeconds: 0.2, focusSeconds: 1, timesPeer: 3, memoryGrowth: 1.1 };
/** As the page pauses between pictures. */
const PAGE_PAUSE_MS = 40;
const MS_A_TICK = 10;

interface Play {
  /** The scan is `side` square, and its rows are sent `repeat` times over. */
  readonly side: number;
  readonly detector: 96 | 192;
  readonly repeat?: number;
  readonly protocol?: "dectris1" | "dectris2";
  readonly rate?: number;
  readonly series: number;
  readonly pause: number;
  readonly fitsFocus?: boolean;
}

const now = (): number => Date.now() / 1000;
const framesIn = ({ side, repeat = 1 }: Play): number => side * side * repeat;
const radiusOf = ({ detector }: Play): number => (20 * detector) / 96;

/** A beam of about 20 pA, at the ARINA's greatest rate for that size. */
async function startPlayer(play: Play, held: DisposableStack) {
  const { side, detector, repeat = 1, protocol = "dectris2", rate = Number.POSITIVE_INFINITY, series, pause } = play;
  const sizes = { scanShape: [side, side], detectorShape: [detector, detector], radiusPx: radiusOf(play) } as const;
  const fixture = await fixtureOf("small", 1, { ...sizes, electronsPerFrame: 1000 * (detector / 96) ** 2 });
  const file = fixture.path.replace("_master.h5", ".npy");
  if (!existsSync(file)) await save(fixture.dataset, file);
  const script = join(import.meta.dirname, "..", "simulators", "detector.py");
  const flags = Object.entries({ repeat, rate, series, pause }).map(([name, value]) => `--${name}=${value}`);
  const player = Bun.spawn([await pythonOf("live"), script, protocol, file, ...flags], { stderr: "inherit" });
  held.defer(() => player.kill());
  const next = linesOf(player.stdout);
  const counts = repeat * sum(toFloat64((await pattern(await open(file), "sum")).data));
  const nextSeries = async (): Promise<{ began: number; ended: number }> => JSON.parse(await next());
  return { port: await next(), counts, nextSeries };
}

interface Received {
  readonly began: number;
  readonly ended: number;
  /** When each picture came, and how many frames it had. */
  readonly pictures: readonly (readonly [at: number, frames: number])[];
  readonly reportedAt: number;
  readonly residentBytes: number;
  /** Of the process, from the first picture to the whole one. */
  readonly cpuMicrosAFrame: number;
}

function cpuMsOf(pid: number): number {
  return MS_A_TICK * sum(readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number));
}

async function receive(play: Play): Promise<Received[]> {
  using held = new DisposableStack();
  const out = scratchFolder(held);
  const player = await startPlayer(play, held);
  const address = `${play.protocol === "dectris1" ? "dectris1" : "dectris"}://127.0.0.1:${player.port}`;
  const { voltageKv, semiangleMrad, stepAngstrom } = CALIBRATION;
  const optics = play.fitsFocus ? `--voltage ${voltageKv} --semiangle ${semiangleMrad} --step ${stepAngstrom} ` : "";
  const flags = `${optics}--scan ${framesIn(play) / play.side}x${play.side} --serve --port 0 --json`.split(" ");
  const command = [process.execPath, join(packageRoot, "src/apps/cli/main.ts"), "live", address, "--out", out];
  const child = Bun.spawn([...command, ...flags], { stderr: "pipe" });
  held.defer(() => child.kill("SIGKILL"));
  const link = new URL(String(/http:\S+/.exec(await linesOf(child.stderr)())));
  const seen: { name: string; at: number; frames: number; cpuMs: number }[] = [];
  let isWatching = true;
  async function watch(): Promise<void> {
    for (let [after, focus] = [-1, ""]; isWatching; await Bun.sleep(PAGE_PAUSE_MS)) {
      const answer = await fetch(`${link.origin}/api/v1/live${link.search}&after=${after}&focus=${focus}`);
      const { version, scan, shown, focusOf = "" } = unpacked(await answer.arrayBuffer()).state;
      [after, focus] = [version, focusOf];
      if (scan && shown) seen.push({ name: scan.name, at: now(), frames: shown.frames, cpuMs: cpuMsOf(child.pid) });
    }
  }
  const watching = watch();
  const nextLine = linesOf(child.stdout);
  const scans = [];
  for (let count = 0; count < play.series; count++) {
    const { name, missing, countsPerFrame = 0, focus }: ScanRecord = JSON.parse(await nextLine());
    const reported = { reportedAt: now(), residentBytes: 1024 * procNumber(child.pid, "status", "VmRSS") };
    const isExact = missing === 0 && Math.round(countsPerFrame * framesIn(play)) === player.counts;
    insist(isExact, `${name} does not have every count`);
    if (play.fitsFocus && play.side >= 128)
      insist(Math.abs(Math.abs(focus?.C10 ?? 0) + PROBE.aberrations.C10) < 0.4, `${name} has the wrong defocus`);
    scans.push({ name, ...reported, ...(await player.nextSeries()) });
  }
  await Bun.sleep(500);
  isWatching = false;
  await watching;
  return scans.map((scan) => {
    const own = seen.filter(({ name }) => name === scan.name);
    const pictures = own.slice(0, own.findIndex(({ frames }) => frames === framesIn(play)) + 1);
    const [first, last] = [pictures[0], pictures.at(-1)];
    const cpuMicrosAFrame = last ? (1000 * (last.cpuMs - first.cpuMs)) / (last.frames - first.frames) : Number.NaN;
    return { ...scan, pictures: pictures.map(({ at, frames }) => [at, frames] as const), cpuMicrosAFrame };
  });
}

type Row = readonly [what: string, measured: string, target?: string, isMet?: boolean];

/** Of the second scan: from its first frame until its picture is whole. */
async function fullSpeed(play: Play): Promise<{ rate: number; text: string }> {
  const [, { began, pictures, cpuMicrosAFrame }] = await receive(play);
  const rate = framesIn(play) / ((pictures.at(-1)?.[0] ?? Number.NaN) - began);
  return {
    rate,
    text: `${formatCount(Math.round(rate))} a second, at ${formatNumber(cpuMicrosAFrame, 2)} µs of CPU each`,
  };
}

async function rates(): Promise<Row[]> {
  const play = { side: 128, detector: 96, repeat: 16, series: 2, pause: 2 } as const;
  const { rate, text } = await fullSpeed(play);
  // A picture is furthest behind just before the next replaces it.
  const lags = (await receive({ ...play, rate: ARINA_RATE })).map(({ began, pictures }) =>
    Math.max(...pictures.map(([at], i) => at - began - (pictures[i - 1]?.[1] ?? 0) / ARINA_RATE)),
  );
  return [
    ["Frames of 96 × 96, Stream V2", text, formatCount(ARINA_RATE), rate >= ARINA_RATE],
    [
      "The picture's greatest lag at 120,000 a second: the first scan, and the second",
      `${lags.map((lag) => formatNumber(lag, 2)).join(", ")} s`,
      `${TARGETS.lagSeconds} s`,
      lags.every((lag) => lag > 0 && lag <= TARGETS.lagSeconds),
    ],
  ];
}

async function peerRate(play: Play): Promise<number> {
  using held = new DisposableStack();
  const player = await startPlayer(play, held);
  const sizes = [framesIn(play) / play.side, play.side, play.detector, radiusOf(play)].map(String);
  const script = join(import.meta.dirname, "..", "peers", "with_libertem_live.py");
  const peer = Bun.spawn([await pythonOf("live"), script, player.port, ...sizes], { stderr: "inherit" });
  const { ended, counts } = JSON.parse(await new Response(peer.stdout).text());
  insist(counts === player.counts, "LiberTEM-live does not have every count");
  await player.nextSeries();
  return framesIn(play) / (ended - (await player.nextSeries()).began);
}

async function besidePeer(): Promise<Row[]> {
  const play = { side: 64, detector: 192, repeat: 24, series: 2, pause: 3, protocol: "dectris1" } as const;
  const [first, second] = [await fullSpeed(play), await fullSpeed({ ...play, protocol: "dectris2" })];
  const peer = await peerRate(play);
  const times = first.rate / peer;
  return [
    ["Frames of 192 × 192, Stream V2", second.text],
    ["The same by Stream V1", first.text],
    ["LiberTEM-live, by Stream V1", `${formatCount(Math.round(peer))} a second`],
    [
      "stemkit against it",
      `${formatNumber(times, 2)} times as fast`,
      `${TARGETS.timesPeer}`,
      times >= TARGETS.timesPeer,
    ],
  ];
}

async function focus(): Promise<Row[]> {
  const scans = await receive({ side: 128, detector: 96, rate: ARINA_RATE, series: 3, pause: 2, fitsFocus: true });
  const waits = scans.map(({ reportedAt, ended }) => reportedAt - ended);
  const measured = `${waits.map((wait) => formatNumber(wait, 2)).join(", ")} s`;
  const isMet = Math.max(...waits) <= TARGETS.focusSeconds;
  return [
    [
      "From the end of a 128 × 128 scan to its defocus, for the first three",
      measured,
      `${TARGETS.focusSeconds} s`,
      isMet,
    ],
  ];
}

async function memory(): Promise<Row[]> {
  const scans = await receive({ side: 48, detector: 96, rate: ARINA_RATE, series: 100, pause: 0.25, fitsFocus: true });
  const [early, late] = [20, 80].map((first) =>
    median(scans.slice(first, first + 20).map((scan) => scan.residentBytes)),
  );
  const measured = [early, late].map((bytes) => `${Math.round(bytes / 2 ** 20)} MiB`).join(", ");
  return [["Memory over scans 21 to 40, and 81 to 100", measured, "Flat", late <= TARGETS.memoryGrowth * early]];
}

async function simulators(): Promise<Row[]> {
  return [["LiberTEM-live's own simulators", `All ${await checkSimulators()} are recorded exactly`, "Every count"]];
}

const PARTS: Readonly<Record<string, () => Promise<Row[]>>> = {
  rate: rates,
  peer: besidePeer,
  focus,
  memory,
  simulators,
};

/** Prints a table, and says whether the targets were met. */
export async function measureLive(parts: readonly string[] = Object.keys(PARTS)): Promise<boolean> {
  const rows: Row[] = [];
  for (const part of parts) {
    insist(part in PARTS, `there is no part ${part}`);
    rows.push(...(await PARTS[part]()));
  }
  printTable(
    ["While recording", "Measured", "Target"],
    rows.map(([what, measured, target = "", isMet = true]) => [
      what,
      measured,
      isMet ? target : `${target}, **missed**`,
    ]),
  );
  return rows.every(([, , , isMet = true]) => isMet);
}
