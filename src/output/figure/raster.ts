// From SVG to PNG, in WebAssembly and with a font of our own, so that every machine draws the same.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { initSync, Renderer } from "@takumi-rs/wasm";
import type { Pair } from "../../core/geometry.ts";

async function start(): Promise<Renderer> {
  const program = createRequire(import.meta.url).resolve("@takumi-rs/wasm/takumi_wasm_bg.wasm");
  // Arimo's letters are as wide as Arial's, which an SVG asks for first.
  const fonts = [
    createRequire(import.meta.url).resolve("@expo-google-fonts/arimo/400Regular/Arimo_400Regular.ttf"),
    createRequire(import.meta.url).resolve("@expo-google-fonts/arimo/700Bold/Arimo_700Bold.ttf"),
  ];
  initSync({ module: readFileSync(program) });
  const renderer = new Renderer({ cacheMaxBytes: 0 });
  for (const font of fonts) await renderer.registerFont(readFileSync(font));
  return renderer;
}

/** Arimo has no Chinese or Japanese. The font that has comes in a hundred parts, each read when a letter needs it. */
const EAST_ASIAN = /[\u3000-\u9fff\uff00-\uffef]/g;
const partsRead = new Map<string, Promise<unknown>>();

async function addEastAsian(renderer: Renderer, svg: string): Promise<void> {
  const letters = svg.match(EAST_ASIAN)?.join("");
  if (!letters) return;
  const index = createRequire(import.meta.url).resolve("@fontsource-variable/noto-sans-sc/unicode.json");
  for (const [key, ranges] of Object.entries<string>(JSON.parse(readFileSync(index, "utf8")))) {
    const covered = new RegExp(`[${ranges.replace(/U\+|,/g, " ").replace(/ *(\w+)/g, "\\u{$1}")}]`, "u");
    if (!covered.test(letters)) continue;
    const name = `noto-sans-sc-${key.replace(/[[\]]/g, "")}-wght-normal`;
    const read = (): Buffer => readFileSync(join(dirname(index), "files", `${name}.woff2`));
    if (!partsRead.has(name)) partsRead.set(name, Promise.resolve(renderer.registerFont({ name, data: read() })));
    await partsRead.get(name);
  }
}

let started: Promise<Renderer> | undefined;

export async function rasterise(svg: string, [height, width]: Pair): Promise<Uint8Array> {
  started ??= start();
  const renderer = await started;
  await addEastAsian(renderer, svg);
  return renderer.render({ type: "image", src: svg, width, height }, { width, height });
}
