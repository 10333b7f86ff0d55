// A result's plots and facts, beside its picture.
import type { Fact } from "../../analyses/presentation/presentation.ts";
import { element, find, setChildren, setText, whenChanged } from "./dom.ts";
import { dimUnless } from "./panes/dimming.ts";
import { drawPlot } from "./panes/plots.ts";
import { choose } from "./results.ts";
import type { Standing } from "./server/runs.ts";

function factRows({ label, value, note }: Fact): HTMLElement[] {
  return [element("dt", {}, label), element("dd", {}, value, " ", element("small", {}, note ?? ""))];
}

export function drawFacts(analysis: string, { outcome, isOfOptions }: Pick<Standing, "outcome" | "isOfOptions">): void {
  const { facts = [], evidence = [], plots = [] } = outcome?.presented ?? {};
  const box = find("#findings");
  box.hidden = !outcome;
  dimUnless(isOfOptions, box, outcome);
  setText(find("h3", box), outcome?.presented.title);
  setChildren(find("dl", box), [facts, evidence], () => [...facts, ...evidence].flatMap(factRows));
  const list = find("#plots");
  dimUnless(isOfOptions, list, outcome);
  whenChanged(list, [outcome], () =>
    list.replaceChildren(
      ...plots.map((plot) => {
        const drawing = element("div", {});
        drawPlot(drawing, plot, [150, 250], 11);
        return element("button", { type: "button", onclick: () => choose(analysis, plot.name) }, plot.title, drawing);
      }),
    ),
  );
}
