// `stemkit serve` in a process of its own.
import { decodeNpy } from "../../src/core/npy.ts";
import { cliCommand, scratch } from "./tools.ts";

export const settingsFolder = scratch();
const env = { ...process.env, STEMKIT_SETTINGS: settingsFolder };

export async function startServer(folder, flags = [], command = cliCommand, variables = {}) {
  const child = Bun.spawn([...command, "serve", folder, "--port", "0", ...flags], {
    stderr: "inherit",
    env: { ...env, ...variables },
  });
  const { value } = await child.stdout.getReader().read();
  const [link, url] = /(http:\/\/[^/\s]+)\S*/.exec(Buffer.from(value).toString());
  const token = new URL(link).searchParams.get("token");
  const request = (path, init) =>
    fetch(`${url}/api/v1/${path}`, { ...init, headers: { Authorization: `Bearer ${token}`, ...init?.headers } });
  const json = async (path, method, body) => (await request(path, { method, body: JSON.stringify(body) })).json();
  const arrayOf = async (response) => decodeNpy(Buffer.from(await response.arrayBuffer()), "the answer");
  return {
    url,
    link,
    token,
    pid: child.pid,
    request,
    json,
    arrayOf,
    array: async (path) => arrayOf(await request(path)),
    routeOf: async (name) => `acquisitions/${(await json("acquisitions")).find((each) => each.name === name).id}`,
    ended: async (job) => json(`jobs/${(await job).id}?wait=60`),
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
    },
  };
}
