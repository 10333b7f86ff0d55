// The viewer's files, read once. A request only ever picks from this table.
import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { packageRoot } from "../../../ffi/package.ts";
import { withoutTypes } from "../../../ffi/web.ts";

export interface Asset {
  readonly type: string;
  readonly text: string;
}

export function viewerAssets(pagePath = "apps/viewer/index.html"): Map<string, Asset> {
  const read = (path: string): string => readFileSync(join(packageRoot, "src", path), "utf8");
  const page = read(pagePath);
  const assets = new Map([["/", { type: "text/html", text: page }]]);
  for (const [, path] of page.matchAll(/href="([^"]+\.css)"/g))
    assets.set(`/${path}`, { type: "text/css", text: read(path) });
  const scripts = new Set([posix.join("/", pagePath, "../main.ts")]);
  for (const path of scripts) {
    const text = withoutTypes(read(path));
    assets.set(path, { type: "text/javascript", text });
    for (const [, imported] of text.matchAll(/from "(\.[^"]+)"/g)) scripts.add(posix.join(path, "..", imported));
  }
  return assets;
}
