// Every command, how each door asks for its work, and the fastest other program that does it.
import { join } from "node:path";
import { peerScript, STEMKIT } from "../harness/contest.ts";
import { linesOf } from "../harness/processes.ts";
import type { pythonOf } from "../harness/python.ts";
import { type Input, SHEET, type Specimen, sheetFlags } from "./inputs.ts";

export interface Peer {
  readonly title: string;
  readonly environment: Parameters<typeof pythonOf>[0];
  /** It would take a minute on the larger scan, and so is given the small one. */
  readonly isSlow?: boolean;
  words(python: string, input: Input, out: string): string[];
}

export interface Feature {
  readonly specimen?: Specimen;
  /** Those after `stemkit`. `out` does not exist yet. */
  words?(input: Input, out: string, held: DisposableStack): string[] | Promise<string[]>;
  /** A statement in each language. It has `stemkit`, `out`, and the fields of the input. */
  readonly typescript?: string;
  readonly python?: string;
  /** A job is posted if there is a body. `after` names the job that it starts from, and `with` lists the turned scan. */
  readonly http?: {
    readonly route: string;
    readonly body?: object;
    readonly after?: string;
    readonly isPair?: boolean;
  };
  /** Default: screening the same scan, which sets no target. */
  readonly peer?: Peer;
}

type Flags = Readonly<Record<string, string | number | true>>;

const json = JSON.stringify;
const OWN = join(import.meta.dirname, "own.ts");

function peer(title: string, command: string): Peer {
  const words: Peer["words"] = (python, input, out) => [
    ...peerScript(python, "for_sweep.py"),
    ...[command, out, json({ ...SHEET, ...input })],
  ];
  return { title, environment: "screening", words };
}

function script(title: string, name: string, words: (input: Input, out: string) => (string | number)[]): Peer {
  const environment = title === "pyxem" ? "pyxem" : "screening";
  return {
    title,
    environment,
    words: (python, ...given) => [...peerScript(python, name), ...words(...given).map(String)],
  };
}

/** `options` are the flags as TypeScript names them. `takes` names the fields of the input. */
function analysis(
  name: string,
  flags: Flags = {},
  options: object = flags,
  takes: ("scan" | "turned")[] = ["scan"],
): Feature {
  const entries = Object.entries(flags);
  const typed = entries.map(([flag, value]) => (value === true ? `--${flag}` : `--${flag}=${value}`));
  const keywords = entries.map(([flag, value]) => `${flag}=${value === true ? "True" : json(value)}`);
  const opened = takes.map((each) => `await stemkit.open(${each})`);
  return {
    words: (input, out) => [name, ...takes.map((each) => input[each]), ...typed, "--out", out],
    typescript: `await stemkit.saveBundle(await stemkit.${name}(${opened}, ${json(options)}), out)`,
    python: `stemkit.${name}(${[...takes, ...keywords]}, out=out)`,
    http: { route: name, body: options, isPair: takes.length > 1 },
  };
}

async function liveWords({ scan, rows, cols }: Input, out: string, held: DisposableStack): Promise<string[]> {
  const player = Bun.spawn([...STEMKIT, "simulate", scan, "--play=dectris", "--port=0", "--rate=1e6"]);
  held.defer(() => player.kill());
  const address = String(/dectris:\S+/.exec(await linesOf(player.stdout)()));
  return ["live", address, `--scan=${rows}x${cols}`, "--series=1", "--out", out];
}

const slow = (other: Peer): Peer => ({ ...other, isSlow: true });
const ofGold = (feature: Feature, other?: Peer): Feature => ({ ...feature, specimen: "gold", peer: other });
const SCREENING = script("NumPy", "on_layouts.py", ({ scan, side }, out) => [
  ...["screen", scan, out],
  ...[side / 2, side / 2, SHEET.radiusShare * side],
]);
const CLASSES = script("scikit-learn", "cluster_by_sklearn.py", ({ scan }, out) => [scan, out, 9]);
const MATCHING = slow(script("pyxem", "with_pyxem.py", ({ prefix }, out) => [prefix, out]));
const DISKS = peer("py4DSTEM", "disks");
/** The reference is slow, and so few positions do not settle a fit. */
const PARITY = [
  "--backend=cpu",
  "--region=0:8,0:8",
  `--aberrations=C10=${SHEET.defocusNm}`,
  `--rotation=${SHEET.rotation}`,
];
const BOTH = "[await stemkit.open(scan), await stemkit.open(turned)]";
const BUNDLES = "await Promise.all(bundles.map((each) => stemkit.openBundle(each)))";

/** `measure` is left out, since it needs a GPU. */
export const FEATURES: Readonly<Record<string, Feature>> = {
  screen: { ...analysis("screen"), peer: SCREENING },
  image: { ...analysis("image"), peer: peer("NumPy", "image") },
  ssb: { ...analysis("ssb", { fit: true }), peer: slow(peer("py4DSTEM", "ssb")) },
  parallax: { ...analysis("parallax"), peer: slow(peer("py4DSTEM", "parallax")) },
  ptycho: { ...analysis("ptycho"), peer: slow(peer("py4DSTEM", "ptycho")) },
  fields: analysis("fields"),
  drift: analysis("drift", { turn: 90 }, { turnDeg: 90 }, ["scan", "turned"]),
  series: {
    words: ({ folder }, out) => ["series", folder, "--fit", "--out", out],
    typescript: `await stemkit.series(${BOTH}, { fit: true, out })`,
    python: "stemkit.series([scan, turned], fit=True, out=out)",
    http: { route: "series", body: { fit: true }, isPair: true },
  },
  disks: ofGold(analysis("disks"), DISKS),
  strain: ofGold(analysis("strain"), DISKS),
  orientation: ofGold(
    analysis("orientation", { crystal: "Au", precession: 0.7 }, { crystals: ["Au"], precessionDeg: 0.7 }),
    MATCHING,
  ),
  cluster: ofGold(analysis("cluster"), CLASSES),
  radial: ofGold(analysis("radial", { each: "profile" }), peer("NumPy", "radial")),
  pdf: ofGold(analysis("pdf", { composition: "Au" })),
  fft: {
    words: ({ bundles }, out) => ["fft", bundles[0], "--panel=adf", "--out", out],
    typescript: `await stemkit.saveBundle(await stemkit.fft(await stemkit.openBundle(bundles[0]), { panel: "adf" }), out)`,
    python: `stemkit.fft(bundles[0], panel="adf", out=out)`,
    http: { route: "fft", body: { panel: "adf" }, after: "screen" },
    peer: peer("NumPy, Matplotlib", "fft"),
  },
  run: {
    words: ({ scan }, out) => ["run", OWN, scan, "--out", out],
    typescript: `await stemkit.saveBundle(await (await import(${json(OWN)})).default(await stemkit.open(scan)), out)`,
    python: `stemkit.run(${json(OWN)}, scan, out=out)`,
  },
  inspect: {
    words: ({ scan }) => ["inspect", scan],
    typescript: "await stemkit.inspect(scan)",
    python: "stemkit.inspect(scan)",
    http: { route: "" },
  },
  convert: {
    words: ({ scan }, out) => ["convert", scan, `${out}.npy`],
    typescript: `await stemkit.save(await stemkit.open(scan), out + ".npy")`,
    python: `stemkit.convert(scan, out + ".npy")`,
    peer: script("NumPy", "on_layouts.py", ({ scan }, out) => ["convert", scan, out]),
  },
  batch: {
    words: ({ folder }, out) => ["batch", folder, "--out", out],
    typescript: "await stemkit.batch(folder, { out })",
    python: "stemkit.batch(folder, out=out)",
  },
  figure: {
    words: ({ bundles }, out) => ["figure", bundles[0], "--panels=adf,mean_dp", "--out", `${out}.png`],
    typescript: `const of = await stemkit.openBundle(bundles[0]); await stemkit.figure([{ of, name: "adf" }, { of, name: "mean_dp" }], out + ".png")`,
    python: `stemkit.figure(bundles[0], panels="adf,mean_dp", out=out + ".png")`,
    peer: peer("Matplotlib", "figure"),
  },
  movie: {
    words: ({ bundles }, out) => ["movie", ...bundles, "--panels=adf", "--out", `${out}.gif`],
    typescript: `await stemkit.movie(${BUNDLES}, out + ".gif", { panels: ["adf"] })`,
    python: `stemkit.movie(*bundles, panels="adf", out=out + ".gif")`,
    peer: peer("Pillow", "movie"),
  },
  serve: { http: { route: "image?row=40&col=40&inner=10&outer=30" } },
  live: { words: liveWords },
  simulate: { words: (input, out) => ["simulate", out, ...sheetFlags(input)] },
  parity: { words: ({ scan, side }, out) => ["parity", scan, ...PARITY, `--bin=${side / 40}`, "--out", out] },
  doctor: { words: () => ["doctor"] },
};
