// Other processes that a benchmark talks to, and folders that last as long as it does.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { procNumber } from "./measure.ts";

export function scratchFolder(held: DisposableStack): string {
  return held.adopt(mkdtempSync(join(tmpdir(), "stemkit-bench-")), (folder) =>
    rmSync(folder, { recursive: true, force: true }),
  );
}

/** Gives the next line each time that it is called. */
export function linesOf(stream: ReadableStream): () => Promise<string> {
  const lines = createInterface({ input: Readable.fromWeb(stream as never) })[Symbol.asyncIterator]();
  return async () => (await lines.next()).value ?? Promise.reject(new Error("a process ended early"));
}

function treeOf(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
  );
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

/** Its answers are the lines that start with @. */
export function converse(
  command: string[],
  held: DisposableStack,
): { ask(text: string): Promise<string>; total(file: "io" | "status", name: string): number } {
  const child = Bun.spawn(command, {
    stdin: "pipe",
    stdout: "pipe",
    stderr: "inherit",
    env: { ...process.env, PYTHONDONTWRITEBYTECODE: "1", TQDM_DISABLE: "1" },
  });
  held.defer(() => void child.stdin.end());
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  async function ask(text: string): Promise<string> {
    child.stdin.write(text);
    await child.stdin.flush();
    for (let heard = ""; ; ) {
      const { value, done } = await reader.read();
      if (done) throw new Error(`${command[1]} ended`);
      heard += value;
      const answer = /^@(.*)\n/m.exec(heard);
      if (answer) return answer[1];
    }
  }
  return {
    ask,
    total: (file, name) => treeOf(child.pid).reduce((sum, pid) => sum + (procNumber(pid, file, name) || 0), 0),
  };
}

export interface Peer {
  readonly command: string[];
  readonly greeting: string;
  readonly gate: string;
  check(answer: string): void;
}
