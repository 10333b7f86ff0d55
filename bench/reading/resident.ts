// Resident data: loading it, summing it against rANS, and virtual images over HTTP.
import { appendFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { run } from "../../ffi/build.ts";
import { packageRoot } from "../../ffi/package.ts";
import { load, type Mask, type NdArray, read, virtualImages } from "../../mod.ts";
import { chooseBackend, defaultThreads } from "../../src/compute/choose.ts";
import { area } from "../../src/core/geometry.ts";
import { decodeNpy } from "../../src/core/npy.ts";
import { Random } from "../../src/core/random.ts";
import { viewOf } from "../../src/dataset/dataset.ts";
import { streamOf } from "../../src/dataset/stream.ts";
import type { Fixture } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { procNumber, type Trial } from "../harness/measure.ts";
import { type Peer, scratchFolder } from "../harness/processes.ts";

const SAME_AS_FILE = "the image equals that from the file";
/** More masks than the resident form remembers, so that each is summed afresh. */
const MASKS = 6;
const PIXELS_A_MASK = 512;

async function checkImage(fixture: Fixture, mask: Mask, image: NdArray): Promise<void> {
  insist(
    Bun.deepEquals(image.data, (await virtualImages(fixture.dataset, { mask })).mask.data),
    "it differs from the file's",
  );
}

export async function loading(fixture: Fixture): Promise<Trial> {
  const sample = { positions: { random: 200, seed: 1 } };
  const expected = (await read(fixture.dataset.select(sample))).data;
  return {
    gate: "200 seeded frames equal the file's",
    async run() {
      const resident = await load(fixture.dataset);
      async function check(): Promise<void> {
        using _held = resident;
        insist(Bun.deepEquals((await read(resident.select(sample))).data, expected), "its frames differ");
      }
      return { check, residentBytes: resident.bytes };
    },
  };
}

function scatteredPixels({ dataset }: Fixture): Uint32Array[] {
  const pixels = new Uint32Array(new Random(1).sample(area(dataset.detectorShape), MASKS * PIXELS_A_MASK));
  return Array.from({ length: MASKS }, (_, i) => pixels.slice(i * PIXELS_A_MASK, (i + 1) * PIXELS_A_MASK).sort());
}

function maskOf({ dataset }: Fixture, pixels: Uint32Array): { kind: "weights"; weights: Uint8Array } {
  const weights = new Uint8Array(area(dataset.detectorShape));
  for (const pixel of pixels) weights[pixel] = 1;
  return { kind: "weights", weights };
}

export async function pixelSums(fixture: Fixture, held: DisposableStack): Promise<Trial> {
  const resident = held.use(await load(fixture.dataset));
  const masks = scatteredPixels(fixture).map((pixels) => maskOf(fixture, pixels));
  let turn = 0;
  return {
    gate: SAME_AS_FILE,
    async run() {
      const mask = masks[turn++ % MASKS];
      const image = (await virtualImages(resident, { mask })).mask;
      return { check: () => checkImage(fixture, mask, image) };
    },
  };
}

export async function ransPeer(fixture: Fixture, held: DisposableStack): Promise<Peer> {
  const [program, imagesFile] = ["rans", "images"].map((name) => join(scratchFolder(held), name));
  await run([
    process.env.CXX ?? "c++",
    "-std=c++17",
    "-O3",
    "-mavx2",
    "-pthread",
    join(import.meta.dirname, "..", "peers", "rans.cpp"),
    "-o",
    program,
  ]);
  const backend: Awaited<ReturnType<typeof chooseBackend>> = await chooseBackend({ backend: "cpu" });
  const checksums: bigint[] = [];
  for (const pixels of scatteredPixels(fixture)) {
    const reduction = {
      pixelImages: { pixels, dtype: "uint8" },
      masks: [maskOf(fixture, pixels).weights],
    } as const;
    const reduced = await backend.reduce(streamOf(viewOf(fixture.dataset), backend), reduction, {});
    using pixelImages = reduced.pixelImages;
    if (!pixelImages) throw new Error("the rANS peer takes counts below 256");
    for (let pixelImage = 0; pixelImage < pixels.length; pixelImage++)
      appendFileSync(imagesFile, new Uint8Array(await pixelImages.read(pixelImage)));
    checksums.push((reduced.sums[0] as BigUint64Array).reduce((total, sum, i) => total + sum * BigInt(i + 1), 0n));
  }
  let turn = 0;
  return {
    command: [program, imagesFile, ...[area(fixture.dataset.scanShape), PIXELS_A_MASK, defaultThreads()].map(String)],
    greeting: "",
    gate: "the image's checksum equals that from the file",
    check: (answer) => insist(BigInt(answer) === checksums[turn++ % MASKS], "its checksum differs"),
  };
}

/** Each run takes a new annulus anywhere on the detector, or moves the ADF band by one pixel. */
export async function overHttp(fixture: Fixture, held: DisposableStack, dragging: boolean): Promise<Trial> {
  const server = Bun.spawn([
    process.execPath,
    join(packageRoot, "src/apps/cli/main.ts"),
    "serve",
    dirname(fixture.path),
    "--port",
    "0",
  ]);
  held.defer(() => server.kill());
  const greeting = new TextDecoder().decode((await server.stdout.getReader().read()).value);
  const { origin, search } = new URL(String(/http:\S+/.exec(greeting)));
  const api = `${origin}/api/v1/acquisitions`;
  const listed: { id: string; name: string }[] = await (await fetch(api + search)).json();
  const route = `${api}/${listed.find(({ name }) => name === fixture.dataset.name)?.id}/image${search}`;
  await fetch(`${route}&row=0&col=0&outer=0`);
  const random = new Random(1);
  const [rows, cols] = fixture.dataset.detectorShape;
  let step = 0;
  return {
    gate: SAME_AS_FILE,
    async run() {
      const [row, col] = dragging
        ? [rows / 2, cols / 2 - 16 + (step++ % 32)]
        : [rows, cols].map((side) => side * (0.3 + 0.4 * random.uniform()));
      const inner = rows * (dragging ? 0.28 : 0.1 + 0.2 * random.uniform());
      const readBefore = procNumber(server.pid, "io", "rchar");
      const body = await (
        await fetch(`${route}&row=${row}&col=${col}&inner=${inner}&outer=${2 * inner}`)
      ).arrayBuffer();
      const mask: Mask = { kind: "annulus", center: [row, col], innerPx: inner, outerPx: 2 * inner };
      return {
        check: () => checkImage(fixture, mask, decodeNpy(Buffer.from(body), route) as NdArray),
        get peakMemoryBytes() {
          return 1024 * procNumber(server.pid, "status", "VmHWM");
        },
        get bytesRead() {
          return procNumber(server.pid, "io", "rchar") - readBefore;
        },
      };
    },
  };
}
