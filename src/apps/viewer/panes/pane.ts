// One of the two panes: a picture with its caption, contrast, tools, warnings and ways to save it.
import type { Mark, Plot } from "../../../analyses/presentation/presentation.ts";
import { cssColour, type LegendEntry } from "../../../core/display/colours.ts";
import { element, find, setChildren, setChoices, setText, whenChanged } from "../dom.ts";
import { adviceOn, withLeads } from "../forms/advice.ts";
import { refusedOf } from "../server/client.ts";
import type { Refused } from "../server/protocol.ts";
import type { Look, PaneState } from "../state.ts";
import { redraw, state, update } from "../store.ts";
import { Chart } from "./chart.ts";
import { type Contrast, coloursOf, contrastOf, paint } from "./contrast.ts";
import { dimUnless } from "./dimming.ts";
import { Histogram } from "./histogram.ts";
import { type Picture, type Raster, type Showing, spectrumOf, transformable } from "./picture.ts";
import { FIRST_LINE, lineMark, lineTool, profileOf, radialProfileOf } from "./profile.ts";
import { type Sight, WAYS_TO_SAVE } from "./saving.ts";
import { Stage, type Tool } from "./stage.ts";

/** What the controls add to a picture. */
export interface Controls {
  readonly tools?: readonly Tool[];
  readonly marks?: readonly Mark[];
}

const PAN: Tool = { name: "pan", title: "Pan" };
const RADIAL: Tool = { name: "radial", title: "Radial profile" };
const PROFILE_HEIGHT_PX = 150;
const NO_LOOK: Look = {};

function legendEntry({ label, colour }: LegendEntry): HTMLElement {
  const swatch = element("i", {});
  swatch.style.background = cssColour(colour);
  return element("span", {}, swatch, label);
}

export class Pane {
  readonly #name: "pattern" | "image";
  readonly #root: HTMLElement;
  readonly #stage: Stage;
  readonly #histogram: Histogram;
  readonly #chart: Chart;
  readonly #profileChart: Chart;
  #raster: Raster | undefined;
  #contrast: Contrast | undefined;
  #profile: Plot | undefined;
  /** Absent unless the picture is current. */
  #sight: Sight | undefined;
  #unsaved: { readonly picture: Picture; readonly failure: Refused } | undefined;

  constructor(name: "pattern" | "image") {
    const root = find(`#${name}`);
    root.append(find<HTMLTemplateElement>("#pane").content.cloneNode(true));
    this.#name = name;
    this.#root = root;
    this.#stage = new Stage(find(".stage", root), (view) => this.#change(view));
    this.#chart = new Chart(find(".stage .plot", root));
    this.#profileChart = new Chart(find(".profile .chart", root));
    this.#histogram = new Histogram(root, (limits) =>
      this.#restyle({ limits, setFor: limits && this.#contrast?.automatic }),
    );
    const onChange = (selector: string, act: (input: HTMLInputElement) => void): void =>
      find(selector, root).addEventListener("change", ({ target }) => act(target as HTMLInputElement));
    onChange(".colormap", ({ value }) => this.#restyle({ colormap: value }));
    onChange(".log", ({ checked }) => this.#restyle({ log: checked }));
    onChange(".fft", ({ checked }) => update({ [name]: { fft: checked || undefined } }));
    onChange(".tool", ({ value }) => this.#change({ tool: value }));
    for (const each of root.querySelectorAll<HTMLButtonElement>(".zoom"))
      each.onclick = () => (this.#raster ? this.#stage : this.#chart).zoomBy(Number(each.value));
    for (const each of root.querySelectorAll<HTMLButtonElement>(".save")) each.onclick = () => this.#save(each.value);
  }

  #change(changes: PaneState): void {
    update({ [this.#name]: { ...state[this.#name], ...changes } });
  }

  #restyle(changes: Look): void {
    const kind = this.#raster?.kind;
    if (kind) update({ looks: { ...state.looks, [kind]: { ...state.looks[kind], ...changes } } });
  }

  async #save(way: string): Promise<void> {
    const sight = this.#sight;
    if (!sight) return;
    this.#unsaved = undefined;
    try {
      await WAYS_TO_SAVE[way](sight);
    } catch (error) {
      this.#unsaved = { picture: sight.picture, failure: refusedOf(error) };
    }
    redraw();
  }

  #drawWords({ picture, isCurrent, isPreview, failure, notice, warnings: general = [] }: Showing): void {
    const root = this.#root;
    setText(find(".caption b", root), picture?.title);
    setText(find(".caption .note", root), picture?.note);
    const confidence = find(".confidence", root);
    setText(confidence, picture?.confidence && `${picture.confidence} confidence`);
    confidence.classList.toggle("low", picture?.confidence === "low");

    const why = isCurrent || isPreview ? "" : (notice ?? (picture ? "Updating…" : ""));
    const box = find(".notice", root);
    box.classList.toggle("failure", failure !== undefined);
    setChildren(box, [failure, why], () => (failure ? adviceOn(failure) : why ? [why] : []));

    const unsaved = this.#unsaved && this.#unsaved.picture === picture ? this.#unsaved.failure : undefined;
    const warnings = [
      ...(unsaved ? [`It was not saved. ${unsaved.message}`] : []),
      ...(picture?.warnings ?? []),
      ...general,
    ];
    setChildren(find(".warnings", root), warnings, () =>
      warnings.map((warning) => element("li", {}, ...withLeads(warning))),
    );
  }

  /** Returns the colour map's name. */
  #drawColours(raster: Raster | undefined, colormaps: readonly string[]): string {
    const root = this.#root;
    const look = (raster && state.looks[raster.kind]) ?? NO_LOOK;
    const colormap = colormaps.find((name) => name === look.colormap) ?? raster?.palette ?? "gray";
    const colours = coloursOf(colormap);
    const canvas = find<HTMLCanvasElement>(".values", root);
    whenChanged(canvas, [raster, look, colours], () => {
      this.#contrast = raster && contrastOf(raster, look);
      if (raster && this.#contrast) paint(canvas, raster, this.#contrast, colours);
      else canvas.width = 0;
    });
    this.#histogram.draw(this.#contrast, colours, raster?.factor);
    const choice = find<HTMLSelectElement>(".colormap", root);
    const log = find<HTMLInputElement>(".log", root);
    setChoices(
      choice,
      colormaps.map((name) => [name]),
      colormap,
    );
    log.checked = this.#contrast?.log ?? false;
    find(".wheel", root).hidden = !raster?.across;
    choice.disabled = log.disabled = !raster || raster.across !== undefined || raster.colours !== undefined;
    find(".contrast", root).hidden = raster?.colours !== undefined;
    const legend = find(".colours", root);
    legend.hidden = !raster?.colours;
    setChildren(legend, raster?.colours, () => raster?.colours?.map(legendEntry) ?? []);
    return colormap;
  }

  /** Returns the marks that belong in a figure. */
  #drawStage(raster: Raster | undefined, { tools = [], marks = [] }: Controls): readonly Mark[] {
    const root = this.#root;
    const view = state[this.#name];
    const { line = FIRST_LINE } = view;
    const ruler =
      raster && !raster.colours && lineTool(line, raster.array.shape, (moved) => this.#change({ line: moved }));
    const all = [...tools, PAN, ...(ruler ? [ruler] : []), ...(raster?.centre ? [RADIAL] : [])];
    const tool = all.find(({ name }) => name === view.tool) ?? all[0];
    setChoices(
      find(".tool", root),
      all.map(({ name, title }) => [name, title]),
      tool.name,
    );
    const measured = tool === ruler ? raster : undefined;
    const lasting = [...(raster?.marks ?? []), ...(measured ? [lineMark(line, measured.array.shape)] : [])];
    this.#stage.draw(raster, view, [...lasting, ...marks], tool);

    const profile = find(".profile", root);
    whenChanged(profile, [raster, tool.name, line], () => {
      if (tool === RADIAL && raster?.centre) this.#profile = radialProfileOf(raster, raster.centre);
      else this.#profile = measured && profileOf(measured, line);
    });
    profile.hidden = !this.#profile;
    setText(find("span", profile), this.#profile?.title);
    this.#profileChart.draw(this.#profile, [PROFILE_HEIGHT_PX, this.#stage.room[1]]);
    return lasting;
  }

  draw(showing: Showing, controls: Controls, colormaps: readonly string[]): void {
    const root = this.#root;
    const { picture: given, isCurrent, isPreview = false, isBusy = false } = showing;
    const fft = find<HTMLInputElement>(".fft", root);
    const plain = given && transformable(given);
    fft.disabled = !plain;
    fft.checked = plain !== undefined && state[this.#name].fft === true;
    const picture = plain && fft.checked ? spectrumOf(given, plain) : given;
    const raster = picture?.raster;
    this.#raster = raster;
    const colormap = this.#drawColours(raster, colormaps);
    const marks = this.#drawStage(raster, fft.checked ? {} : controls);
    this.#chart.draw(picture?.plot, this.#stage.room);
    this.#drawWords({ ...showing, picture });

    const contrast = this.#contrast;
    const image = raster && contrast && { raster, contrast, colormap, marks, visible: this.#stage.visible };
    const plot = (picture?.plot ? this.#chart : this.#profileChart).visible;
    this.#sight = picture && isCurrent ? { picture, image, plot } : undefined;
    for (const each of root.querySelectorAll<HTMLButtonElement>(".save")) each.disabled = !this.#sight;
    root.dataset.picture = this.#sight ? "current" : !picture ? "none" : isPreview ? "preview" : "stale";
    dimUnless(isCurrent || isPreview, root, picture);
    root.ariaBusy = String(isBusy);
  }
}
