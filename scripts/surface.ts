// What a checkout offers to programs: exports, members of types, flags and routes. Run on a release's checkout, it
// prints the part of that which its manual shows, and to which test/project/released.test.ts holds later code:
//   bun scripts/surface.ts CHECKOUT > fixtures/releases/VERSION.json
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

/** The names that each subject offers. */
export type Surface = Record<string, string[]>;

async function outputOf(command: string[], cwd: string): Promise<string> {
  return await new Response(Bun.spawn(command, { cwd, stderr: "inherit" }).stdout).text();
}

const commandOf = (checkout: string): string[] => [process.execPath, join(checkout, "bin/stemkit.js")];

export async function valuesOf(checkout: string): Promise<Surface> {
  const api = await import(join(checkout, "mod.ts"));
  const describe = (module: object): string[] =>
    Object.entries(module).map(([name, value]) => `${typeof value} ${name}`);
  return { exports: describe(api), display: describe(api.display) };
}

/** The members of each exported type, or the strings of a union. The compiler spells them out in its complaints. */
export async function typesOf(checkout: string): Promise<Surface> {
  const read = (path: string): string => readFileSync(join(checkout, path), "utf8");
  const whole = [...read("mod.ts").matchAll(/^export \* from "(.*)"/gm)].map(([, path]) => path);
  const exports = ["mod.ts", ...whole]
    .map(read)
    .join("")
    .matchAll(/^export (type )?\{([^}]*)\}/gm);
  const names = [...exports].flatMap(([, allTypes, list]) =>
    [...list.matchAll(allTypes ? /(\w+)\s*(?:,|$)/g : /type (?:\w+ as )?(\w+)/g)].map(([, name]) => name),
  );
  names.push("StemkitError");
  const folder = mkdtempSync(join(tmpdir(), "stemkit-surface-"));
  try {
    const preamble = [
      `import type * as api from ${JSON.stringify(join(checkout, "mod.ts"))};`,
      "type Members<T> = T extends string ? T : T extends readonly unknown[] ? never : keyof T & string;",
    ];
    const probes = names.map((name) => `({}) as { [K in Members<api.${name}>]: 0 }[] satisfies 0; // ${name}`);
    writeFileSync(join(folder, "probe.mts"), [...preamble, ...probes].join("\n"));
    const compilerOptions = { noErrorTruncation: true, typeRoots: [join(checkout, "node_modules/@types")] };
    const config = { extends: join(checkout, "tsconfig.json"), compilerOptions, include: ["probe.mts"] };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
    const complaints = await outputOf([process.execPath, "run", "tsc", "-p", folder, "--pretty", "false"], checkout);
    const spelt = [...complaints.matchAll(/probe\.mts\((\d+),.*Type '\{(.*)\}\[\]' does not satisfy/g)];
    const types: Surface = Object.fromEntries(
      spelt.map(([, line, members]) => [
        `type ${names[Number(line) - preamble.length - 1]}`,
        [...members.matchAll(/([\w-]+)"?: 0/g)].map(([, member]) => member).sort(),
      ]),
    );
    // A program can use a member without naming its type.
    return { ...types, members: [...new Set(Object.values(types).flat())].sort() };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Each flag, with `=` if it takes a value, and again with each of its choices. */
function flagsIn(help: string): string[] {
  const entries = help.replace(/\n {4,}/g, " ").matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)( <)?(.*)/gm);
  return [...entries].flatMap(([, short, flag, takesValue, description]) => {
    const choices = /\(choices: ([^)]*)/.exec(description)?.[1].matchAll(/"([^"]+)"/g) ?? [];
    const spellings = [takesValue ? `${flag}=` : flag, ...[...choices].map(([, choice]) => `${flag}=${choice}`)];
    return short ? [short, ...spellings] : spellings;
  });
}

export async function flagsOf(checkout: string): Promise<Surface> {
  const helpOf = (...words: string[]): Promise<string> => outputOf([...commandOf(checkout), ...words], checkout);
  const overview = await helpOf("--help");
  const surface: Surface = { stemkit: flagsIn(overview) };
  for (const [, command] of overview.matchAll(/^ {2}(?!help)([a-z][\w-]*) /gm)) {
    surface[`stemkit ${command}`] = flagsIn(await helpOf(command, "--help"));
  }
  return surface;
}

const SSB_REQUEST = {
  voltageKv: 300,
  semiangleMrad: 25,
  stepAngstrom: 0.22,
  aberrations: { C10: -4 },
  rotationDeg: 20,
  transposed: false,
  depthNm: 0,
  tiltMrad: [0, 0],
  upsample: 1,
  fit: false,
};

/** In an order that works: `A` is an acquisition, and `JOB` the last job started. */
const REQUESTS = [
  "GET capabilities",
  "GET colormaps/gray",
  "GET acquisitions",
  "GET A",
  "GET A/size",
  "POST A/load",
  "GET JOB?wait=60",
  "GET A/image?row=16&col=18&inner=2&outer=8",
  "GET A/pattern?row=1&col=2",
  "GET A/pattern?region=0:2,1:3&kind=max",
  "GET A/screening",
  "GET A/screening/bf",
  "POST A/ssb",
  "GET JOB?wait=59",
  "GET JOB/phase",
  "GET JOB/wave",
  "GET jobs",
  "DELETE JOB",
  "DELETE A/load",
  "GET A/pattern?nonsense=1",
  "GET acquisitions/nonsense",
];

/** The keys of an answer, and those one level down. A list has those of all its entries. */
function keysOf(value: unknown, levels = 2): string[] {
  if (Array.isArray(value)) return [...new Set(value.flatMap((entry) => keysOf(entry, levels)))];
  if (levels === 0 || typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [key, ...keysOf(inner, levels - 1).map((k) => `${key}.${k}`)]);
}

/** The status and the keys of what a running server answers. */
export async function routesOf(checkout: string): Promise<Surface> {
  const server = Bun.spawn([...commandOf(checkout), "serve", join(checkout, "fixtures"), "--port", "0"]);
  try {
    const { value: greeting } = await server.stdout.getReader().read();
    const { origin: url, searchParams } = new URL(String(/http:\S+/.exec(new TextDecoder().decode(greeting))));
    const headers = { Authorization: `Bearer ${searchParams.get("token")}` };
    const listed: { id: string; path: string }[] = await (
      await fetch(`${url}/api/v1/acquisitions`, { headers })
    ).json();
    const acquisition = `acquisitions/${listed.find(({ path }) => path === "demo_master.h5")?.id}`;
    const surface: Surface = { "GET /": [`status ${(await fetch(`${url}/`)).status}`] };
    let job = "";
    for (const request of REQUESTS) {
      const [method, route] = request.split(" ");
      const body = route === "A/ssb" ? JSON.stringify(SSB_REQUEST) : undefined;
      const path = route.replace(/^A/, acquisition).replace(/^JOB/, job);
      const response = await fetch(`${url}/api/v1/${path}`, { method, body, headers });
      const provenance = response.headers.get("Stemkit-Provenance");
      const answer = provenance ? JSON.parse(provenance) : await response.json();
      if (method === "POST") job = `jobs/${answer.id}`;
      // Progress is there or not, as the moment has it.
      const keys = keysOf(answer).filter((key) => !key.startsWith("progress"));
      surface[request] = [`status ${response.status}`, provenance ? "npy" : "json", ...keys];
    }
    return surface;
  } finally {
    server.kill();
    await server.exited;
  }
}

/** What users stored with a release, as one digest for each fixture. */
export async function storedOf(checkout: string, fixtures: string[]): Promise<Surface> {
  const digestOf = (pattern: string): string => {
    const cwd = join(checkout, "fixtures");
    const hash = new Bun.CryptoHasher("sha256");
    for (const name of [...new Bun.Glob(pattern).scanSync({ cwd, dot: true })].sort()) {
      hash.update(name).update(readFileSync(join(cwd, name)));
    }
    return hash.digest("hex");
  };
  return Object.fromEntries(fixtures.map((pattern) => [pattern, [digestOf(pattern)]]));
}

/** The word that a manual would use for a name in a surface: `open`, `--bin`, `median` or `voltageKv`. */
function wordOf(name: string): string {
  return /([\w-]+)=?$/.exec(name)?.[1] ?? name;
}

/** What a checkout's manual shows as code, of a surface. */
function documented(checkout: string, surface: Surface): Surface {
  const pages = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(checkout)];
  const code = pages.flatMap((page) => readFileSync(join(checkout, page), "utf8").match(/```.*?```|`[^`]+`/gs) ?? []);
  const words = new Set(code.join(" ").match(/[\w-]+/g));
  const isShown = (name: string): boolean => /^(status \d+|npy|json)$/.test(name) || words.has(wordOf(name));
  return Object.fromEntries(
    Object.entries(surface)
      .filter(([subject]) => !subject.startsWith("type ") || isShown(subject))
      .map(([subject, names]) => [subject, names.filter(isShown)]),
  );
}

const STORED = [
  "bundles/v1-*/**",
  "saved/v1*",
  "batches/v1/**",
  "exported/v1*",
  "exported/v1.zarr/**",
  "resident/v1*",
  "settings/v1*",
];

if (import.meta.main) {
  const checkout = resolve(process.argv[2]);
  const record = {
    values: documented(checkout, await valuesOf(checkout)),
    types: documented(checkout, await typesOf(checkout)),
    flags: documented(checkout, await flagsOf(checkout)),
    routes: documented(checkout, await routesOf(checkout)),
    stored: await storedOf(checkout, STORED),
  };
  console.log(JSON.stringify(record, null, 1).replace(/\n {3}|\n {2}(?=\])/g, ""));
}
