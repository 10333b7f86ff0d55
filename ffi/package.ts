// Where this package lies, whether it runs from its sources or from dist/.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const parent = dirname(dirname(fileURLToPath(import.meta.url)));

export const packageRoot: string = existsSync(join(parent, "package.json")) ? parent : dirname(parent);
export const packageVersion: string = JSON.parse(readFileSync(join(packageRoot, "package.json"), "utf8")).version;
