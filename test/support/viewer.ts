// The viewer in a browser, as a user handles it. STEMKIT_FIREFOX names a Firefox to use in place of Chromium.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unzipSync } from "fflate";
import { chromium, firefox } from "playwright-core";
import { decodeNpy } from "../../src/core/npy.ts";
import { cliCommand, eventually, needing, scratch, succeed } from "./tools.ts";

const firefoxPath = process.env.STEMKIT_FIREFOX;
const chromiumPath = process.env.STEMKIT_CHROMIUM || Bun.which("chromium") || Bun.which("google-chrome");

export const hasBrowser = Boolean(firefoxPath || chromiumPath);
export const inBrowser = needing(hasBrowser, "Chromium");

/** By itself it would call on its maker's services. */
const FIREFOX_OFFLINE = {
  env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  firefoxUserPrefs: { "services.settings.server": "data:,#remote-settings-dummy/v1", "network.dns.disabled": true },
};

export function launchBrowser() {
  return firefoxPath
    ? firefox.launch({ channel: "moz-firefox", executablePath: firefoxPath, ...FIREFOX_OFFLINE })
    : chromium.launch({
        executablePath: chromiumPath,
        args: ["--no-sandbox", "--disable-background-networking", "--disable-gpu"],
      });
}

/**
 * Stands between the browser and a server, to hold replies back or to spoil them. It keeps its port when `target`
 * changes, and answers nothing of stemkit's while the server is down.
 */
export function startProxy(target) {
  const rules = new Set();
  const requests = [];
  async function relay(request) {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    const line = `${method} ${decodeURIComponent(pathname + search)}`;
    const body = await request.arrayBuffer();
    requests.push(line);
    const rule = [...rules].find(({ pattern }) => pattern.test(line));
    if (rule) rule.hits++;
    if (rule?.error) return Response.json({ error: rule.error }, { status: 422 });
    const init = { method, headers, body: body.byteLength > 0 ? body : undefined, redirect: "manual" };
    const reply = await fetch(proxy.target + pathname + search, init).catch(() => new Response("", { status: 502 }));
    await rule?.released;
    return reply;
  }
  const listener = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: relay });
  function add(pattern, error) {
    const { promise, resolve } = Promise.withResolvers();
    const end = () => resolve(rules.delete(rule));
    const reached = () => eventually(() => rule.hits > 0);
    const rule = { pattern, error, hits: 0, released: promise, reached, end, [Symbol.dispose]: end };
    rules.add(rule);
    return rule;
  }
  const proxy = {
    target,
    url: `http://127.0.0.1:${listener.port}`,
    requests,
    hold: (pattern) => add(pattern),
    refuse: (pattern, message) => add(pattern, { code: "corrupt", message }),
    stop: () => listener.stop(true),
  };
  return proxy;
}

/** What the page would download is taken from it, as that works alike in every browser. */
function catchDownloads() {
  const blobs = new Map();
  const create = URL.createObjectURL;
  URL.createObjectURL = (blob) => {
    const href = create(blob);
    blobs.set(href, blob);
    return href;
  };
  window.downloads = [];
  HTMLAnchorElement.prototype.click = function () {
    const reader = new FileReader();
    reader.onload = () => window.downloads.push({ name: this.download, data: reader.result.split(",")[1] });
    reader.readAsDataURL(blobs.get(this.href));
  };
}

export async function userOf(browser, viewport = { width: 1280, height: 720 }) {
  const page = await browser.newPage({ viewport });
  const faults = [];
  page.setDefaultTimeout(Number(process.env.STEMKIT_BROWSER_PATIENCE_MS ?? 180_000));
  page.on("pageerror", (error) => faults.push(error.message));
  await page.addInitScript(catchDownloads);
  const user = {
    page,
    faults,
    /** A click without the waits for the page to be at rest, which cost more than the rest of a test. */
    press: async (selector) => (await page.waitForSelector(selector)).evaluate((target) => target.click()),
    until: (pane, standing) => page.waitForSelector(`#${pane}[data-picture=${standing}]`),
    current: (pane = "image") => user.until(pane, "current"),
    text: (selector) => page.textContent(selector),
    says: (selector, words) => page.waitForSelector(`${selector}:has-text(${JSON.stringify(words)})`),
    tab: async (name) =>
      (await page.waitForSelector(`#tabs [value=${name}]`, { state: "attached" })).evaluate((tab) => tab.click()),
    choose: (name) => user.press(`#acquisitions [title^=${JSON.stringify(name)}]`),
    canSave: (pane) => page.$$eval(`#${pane} .save`, (buttons) => buttons.some(({ disabled }) => !disabled)),
    numbers: (...ids) => Promise.all(ids.map(async (id) => Number(await page.inputValue(`#${id}`)))),
    async type(selector, text) {
      await (await page.waitForSelector(selector)).evaluate((field) => field.focus() || field.select());
      await (text === "" ? page.keyboard.press("Delete") : page.keyboard.type(text));
      await page.keyboard.press("Tab");
    },
    async save(pane, way) {
      await user.current(pane);
      await user.press(`#${pane} .save[value=${way}]`);
      await page.waitForFunction(() => window.downloads.length > 0);
      const { name, data } = await page.evaluate(() => window.downloads.shift());
      return { name, bytes: Buffer.from(new Uint8Array(Buffer.from(data, "base64")).buffer) };
    },
    values: async (pane) => decodeNpy((await user.save(pane, "values")).bytes, "the download"),
    /** Runs the command that the page offers, in a shell, and returns its bundle's folder. */
    async repeat(pane) {
      await user.current(pane);
      await user.press(`#${pane} .save[value=command]`);
      const command = await user.text("#command pre");
      await page.keyboard.press("Escape");
      const here = scratch();
      succeed(["sh", "-c", `cd ${here}; stemkit() { ${cliCommand.join(" ")} "$@"; }; ${command} --out bundle`]);
      return join(here, "bundle");
    },
    /** The folder of the bundle that the page saves. */
    async bundle(pane) {
      const here = scratch();
      for (const [name, bytes] of Object.entries(unzipSync((await user.save(pane, "bundle")).bytes)))
        await Bun.write(join(here, name), bytes);
      return join(here, readdirSync(here)[0]);
    },
    /** What the page says of a pixel of a picture. */
    async readout(pane, pixel) {
      await user.current(pane);
      await page.mouse.move(...(await user.placeOf(pane, pixel)));
      return user.text(`#${pane} .stage > .readout`);
    },
    /** The page's coordinates of a pixel of a picture. */
    async placeOf(pane, [row, col]) {
      await page.waitForFunction((id) => document.querySelector(`#${id} .values`).width > 0, pane);
      const measure = (canvas) => [canvas.getBoundingClientRect().toJSON(), canvas.height, canvas.width];
      const [{ x, y, width, height }, rows, cols] = await page.$eval(`#${pane} .values`, measure);
      return [x + ((col + 0.5) / cols) * width, y + ((row + 0.5) / rows) * height];
    },
    async drag(pane, from, to, steps = 2) {
      const [start, end] = [await user.placeOf(pane, from), await user.placeOf(pane, to)];
      await page.mouse.move(...start);
      await page.mouse.down();
      await page.mouse.move(...end, { steps });
      await page.mouse.up();
    },
    pixels: (pane) =>
      page.$eval(`#${pane} .values`, (canvas) => [
        ...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data,
      ]),
  };
  return user;
}

export const arrayIn = (bundle, name) => decodeNpy(readFileSync(`${bundle}/arrays/${name}.npy`), name);
