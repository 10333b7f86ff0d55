// The viewer's settings stay with the frames that they were typed for, whatever else happens to their files.
import { expect, test } from "bun:test";
import { cpSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../src/apps/serve/settings.ts";
import { writeScan } from "../support/scans.ts";
import { settingsFolder, startServer } from "../support/server.ts";
import { eventually, fixture, scratch } from "../support/tools.ts";

const settings = { step: "0.02nm", bin: "2" };

test("a rescan of the same shape starts afresh, but a copy or a scan that has grown does not", async () => {
  const folder = scratch();
  const path = join(folder, "scan.npy");
  truncateSync(writeScan(path, 1), 6000);
  await using server = await startServer(folder);
  const route = await server.routeOf("scan");
  async function listedWith(level) {
    writeScan(path, level);
    await server.json(route);
    const [{ saved }] = await server.json("acquisitions");
    return saved?.settings;
  }
  await server.json(`${route}/settings`, "PATCH", settings);
  for (const _source of ["as it was just saved", "from version 3"]) {
    expect(await listedWith(1)).toEqual(settings);
    expect(await listedWith(2)).toBeUndefined();
    expect(await listedWith(1)).toEqual(settings);
    cpSync(fixture("settings/v3.json"), join(settingsFolder, `${digest(path)}.json`));
  }
  cpSync(fixture("settings/v1.json"), join(settingsFolder, `${digest(path)}.json`));
  expect(await listedWith(3)).toMatchObject({ scan: "8x5" });
  expect(await listedWith(4)).toBeUndefined();
});

test("a shard and a sidecar that arrive give their shape and calibration, beside what was typed", async () => {
  const folder = scratch();
  const arrive = (ending) => cpSync(fixture(`demo${ending}`), join(folder, `demo${ending}`));
  for (const ending of ["_master.h5", "_data_000001.h5"]) arrive(ending);
  await using server = await startServer(folder);
  const route = await server.routeOf("demo");
  const typed = { semiangle: "21", "complete-rows": true };
  await server.json(`${route}/settings`, "PATCH", typed);
  async function onceListed(holds) {
    await eventually(async () => holds((await server.json("acquisitions"))[0]));
    expect((await server.json("acquisitions"))[0].saved.settings).toEqual(typed);
    return server.json(`${route}?settings=${encodeURIComponent(JSON.stringify(typed))}`);
  }
  arrive("_data_000002.h5");
  expect(await onceListed(({ framesFound }) => framesFound === 40 * 56)).toMatchObject({ scanShape: [40, 56] });
  arrive(".h5");
  const { calibration } = await onceListed(({ calibration }) => calibration.stepAngstrom);
  expect(calibration).toMatchObject({ stepAngstrom: { origin: "demo.h5" }, semiangleMrad: { value: 21 } });
});
