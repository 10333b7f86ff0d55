// The tab of an analysis: its form, its result, and what can be dragged on that.
import { find, setText, whenChanged } from "./dom.ts";
import { drawFlagForm } from "./forms/flag-form.ts";
import { drawProbeSliders } from "./forms/probe-sliders.ts";
import { typeOptions } from "./forms/probe-values.ts";
import type { Controls } from "./panes/pane.ts";
import type { Showing } from "./panes/picture.ts";
import { showResult } from "./results.ts";
import type { Opened } from "./server/opened.ts";
import type { AnalysisForm } from "./server/protocol.ts";
import { askFor, changeOptions, isLive, type Standing } from "./server/runs.ts";
import { state } from "./store.ts";
import { formatRegion, parseRegion } from "./tools/regions.ts";
import { regionMark, regionTool, type ScanImage } from "./tools/scan-tools.ts";
import { standIn } from "./virtual-images.ts";

const hasReference = ({ fields }: AnalysisForm): boolean => fields.some(({ name }) => name === "reference");

export function drawAnalysisForm(form: AnalysisForm, standing: Standing): void {
  const { name, aspect, fields } = form;
  const { summary } = aspect?.name === state.tab ? aspect : form;
  const { failure, isAsked, isPending, isOfOptions } = standing;
  setText(find("#summary"), `${summary.split(";")[0]}.`);
  const box = find<HTMLDetailsElement>("#options-box");
  // Where the result comes by itself, it has the room.
  whenChanged(box, [name], () => box.toggleAttribute("open", !isLive(form)));
  const filling = { owner: state.acquisition, fields, flags: state.options[name] ?? {}, failure };
  drawFlagForm(find("#options"), filling, (changes) =>
    (form.hasProbeSliders ? typeOptions : changeOptions)(name, changes),
  );
  Object.assign(find("#run"), {
    hidden: isLive(form),
    // Not disabled: a click straight from a field comes before that field's change is drawn.
    className: !failure && isAsked && (isPending || isOfOptions) ? "" : "urged",
    onclick: () => askFor(name),
  });
  find("#probe").hidden = !form.hasProbeSliders;
  if (form.hasProbeSliders) drawProbeSliders(form, standing);
}

/** A reference region can be drawn before there is a result to draw it on. */
export function showAnalysis(opened: Opened, form: AnalysisForm, standing: Standing): Showing {
  const showing = showResult(opened, form, standing);
  if (showing.picture || !hasReference(form)) return showing;
  const notice = standing.isAsked ? showing.notice : "Drag a reference region, or press Run.";
  return { ...showing, picture: standIn(opened), notice };
}

/** Letting go of the region runs the analysis. */
export function referenceControls(form: AnalysisForm, image: ScanImage): Controls {
  if (!hasReference(form)) return {};
  const reference = parseRegion(state.options[form.name]?.reference);
  const tool = regionTool(
    image,
    reference,
    (region) => changeOptions(form.name, { reference: formatRegion(region) }),
    () => askFor(form.name),
  );
  return {
    tools: [{ ...tool, name: "reference", title: "Drag reference" }],
    marks: reference ? [regionMark(reference, image, "green")] : [],
  };
}
