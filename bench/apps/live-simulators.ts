// `live` against LiberTEM-live's own simulators, whose sending shares no code with ours or with the player's.
import { join } from "node:path";
import { live, open, read, save, screen } from "../../mod.ts";
import { fixtureOf } from "../harness/fixtures.ts";
import { insist } from "../harness/gates.ts";
import { linesOf, scratchFolder } from "../harness/processes.ts";
import { pythonOf } from "../harness/python.ts";

const SIMULATORS = ["dectris-python", "dectris-rust", "merlin", "merlin-endless"];

/** Throws unless two scans from each have every count, and the file's screening. Returns how many simulators there are. */
export async function checkSimulators(): Promise<number> {
  using held = new DisposableStack();
  const out = scratchFolder(held);
  const file = join(out, "sent.npy");
  const { dataset } = await fixtureOf("small", 1, { scanShape: [16, 24], detectorShape: [256, 256], deadPixels: 0 });
  await save(dataset, file);
  const sent = await open(file);
  const expected = [(await read(sent)).data, (await screen(sent)).arrays];
  for (const name of SIMULATORS) {
    const script = join(import.meta.dirname, "..", "peers", "libertem_live_simulators.py");
    const env = { ...process.env, PYTHONDONTWRITEBYTECODE: "1", TQDM_DISABLE: "1" };
    await using simulator = Bun.spawn([await pythonOf("live"), script, name, file, out], { env, stderr: "inherit" });
    const address = `${name.startsWith("merlin") ? "merlin" : "dectris1"}://127.0.0.1:${await linesOf(simulator.stdout)()}`;
    const warnings: string[] = [];
    const onNotice = ({ text, isWarning }: { text: string; isWarning: boolean }) => isWarning && warnings.push(text);
    for await (const scan of live(address, { out, scanShape: dataset.scanShape, series: 2, onNotice })) {
      const { screening } = await scan.done;
      const isSame = Bun.deepEquals([(await read(await open(scan.file))).data, screening?.arrays], expected);
      insist(isSame && warnings.length === 0, `what came from ${name} is not what was sent. ${warnings.join(" ")}`);
    }
  }
  return SIMULATORS.length;
}
