// The routes that list and describe acquisitions, keep their settings, and load them.
import { join } from "node:path";
import type { Hono } from "hono";
import { detectorScale, scanScale } from "../../../analyses/presentation/presentation.ts";
import { takingTurns } from "../../../core/control.ts";
import { viewOf } from "../../../dataset/dataset.ts";
import { RUNNING } from "../../../dataset/options.ts";
import { changed, type Flags, patched, withPaths } from "../../viewer/forms/flags.ts";
import type { Described, Listed } from "../../viewer/server/protocol.ts";
import type { Entry } from "../catalogue.ts";
import { Refusal } from "../refusal.ts";
import { flagsIn, settingsOf } from "../requests.ts";
import { SETTINGS, savedSettings, saveSettings } from "../settings.ts";
import { checkNames, fieldsOf, nameOfFlag } from "../typed.ts";
import { readyEntry, type Service, waitingOf } from "./answers.ts";

/** The flags with which a command reads it as the server does. */
function flagsOf({ options, settings }: Entry, served: Flags, folder: string): Flags {
  const applied = Object.entries(SETTINGS).filter(([name]) => Object(options)[name] !== undefined);
  const names = [...applied.map(([, option]) => option), RUNNING.backend].map(nameOfFlag);
  const own = withPaths(fieldsOf(SETTINGS), settings, (name) => join(folder, name));
  return changed(Object.fromEntries(names.map((name) => [name, served[name]])), own);
}

export function addAcquisitions(api: Hono, { catalogue, workspace, jobs, flags }: Service): void {
  function brief(entry: Entry): Omit<Listed, "saved"> {
    const { id, path, version, inspection } = entry;
    const { files: _files, ...facts } = inspection;
    return { id, ...facts, path, version, memory: workspace.residence(entry) };
  }

  /** Settings that do not fit the file are kept too, for the form to show with their fault. */
  const under = (plain: Entry, settings: Flags): Promise<Entry> => catalogue.under(plain, settings).catch(() => plain);
  const savedFor = (plain: Entry) => savedSettings(plain, (settings) => under(plain, settings));

  async function listed(entry: Entry): Promise<Listed> {
    const saved = await savedFor(entry);
    if (!saved) return brief(entry);
    const { settings } = saved;
    const { ready, problem, scanShape, memory } = brief(saved.entry);
    return { ...brief(entry), saved: { settings, ready, problem, scanShape, memory } };
  }

  async function described(entry: Entry): Promise<Described> {
    const { inspection } = entry;
    const view = inspection.ready ? viewOf(await catalogue.open(entry)) : undefined;
    const calibrated = { parameters: { calibration: inspection.calibration } };
    return {
      ...brief(entry),
      scales: { scan: scanScale(calibrated), detector: detectorScale(calibrated, undefined) },
      files: inspection.files,
      refusal: catalogue.refusalOf(entry)?.toJSON(),
      selection: view && { region: view.region, scanBin: view.scanBin, window: view.window, bin: view.bin },
      command: { file: inspection.path, flags: flagsOf(entry, flags, catalogue.folder), folder: catalogue.folder },
    };
  }

  api.get("/acquisitions", async (c) => c.json(await Promise.all((await catalogue.list()).map(listed))));
  api.get("/files", (c) => c.json(catalogue.files));
  api.get("/acquisitions/:id", async (c) =>
    c.json(await described(await catalogue.find(c.req.param("id"), settingsOf(c.req)))),
  );
  // Changes take turns, since each starts from what the last one saved.
  const inTurn = takingTurns();
  api.patch("/acquisitions/:id/settings", async (c) => {
    const changes = flagsIn(await c.req.text(), "The body");
    checkNames(SETTINGS, patched({}, changes));
    return await inTurn(async () => {
      const plain = await catalogue.find(c.req.param("id"));
      const settings = patched((await savedFor(plain))?.settings ?? {}, changes);
      await saveSettings(plain, await under(plain, settings), settings);
      return c.json(settings);
    });
  });
  api.get("/acquisitions/:id/size", async (c) =>
    c.json(await workspace.size(await readyEntry(c, catalogue), waitingOf(c))),
  );
  api.post("/acquisitions/:id/load", async (c) => {
    const entry = await readyEntry(c, catalogue);
    const job = jobs.start({ kind: "load", acquisition: entry.id, takesTurn: false }, async (waiting) => {
      using resident = await workspace.resident(entry, waiting);
      return { bytes: resident.value.bytes };
    });
    return c.json(job, 202);
  });
  api.delete("/acquisitions/:id/load", async (c) => {
    const entry = await catalogue.find(c.req.param("id"), settingsOf(c.req));
    if (!workspace.evict(entry)) throw new Refusal(409, "busy", `${entry.path} is in use. Try again shortly.`);
    return c.json(workspace.residence(entry));
  });
}
