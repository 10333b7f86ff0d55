// The viewer's files, read once. A request only ever picks from this table.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { packageRoot } from "../../../ffi/package.ts";
import { withoutTypes } from "../../../ffi/web.ts";

export interface Asset {
  readonly type: string;
  readonly text: string;
}

/** Of packages, by their place on the server. A script's `from "NAME"` is served as `/NAME.js`. */
function packageFiles(): Record<string, string> {
  return {
    "uplot.js": createRequire(import.meta.url).resolve("uplot/dist/uPlot.esm.js"),
    "uplot.css": createRequire(import.meta.url).resolve("uplot/dist/uPlot.min.css"),
  };
}

export function viewerAssets(pagePath: string): Map<string, Asset> {
  const files = packageFiles();
  const read = (path: string): string => readFileSync(files[path] ?? join(packageRoot, "src", path), "utf8");
  const page = read(pagePath);
  const assets = new Map([["/", { type: "text/html", text: page }]]);
  for (const [, path] of page.matchAll(/href="([^"]+\.css)"/g))
    assets.set(`/${path}`, { type: "text/css", text: read(path) });
  const scripts = new Set([posix.join("/", pagePath, "../main.ts")]);
  for (const path of scripts) {
    const text = withoutTypes(read(path)).replace(/^(import .* from ")(\w+)"/gm, (_, start, name) => {
      assets.set(`/${name}.js`, { type: "text/javascript", text: read(`${name}.js`) });
      return `${start}/${name}.js"`;
    });
    assets.set(path, { type: "text/javascript", text });
    for (const [, imported] of text.matchAll(/from "(\.[^"]+)"/g)) scripts.add(posix.join(path, "..", imported));
  }
  return assets;
}
