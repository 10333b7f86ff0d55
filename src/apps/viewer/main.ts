// The viewer. `draw` makes the whole page from the state and the answers so far, and asks for those that it lacks.
import { drawAnalysisForm, referenceControls, showAnalysis } from "./analysis-tab.ts";
import { find, setText } from "./dom.ts";
import { drawFacts } from "./facts.ts";
import { drawSettings } from "./forms/settings.ts";
import { drawNavigation, listenToKeys } from "./navigation.ts";
import { drawKeys } from "./panes/colour-keys.ts";
import { type Controls, Pane } from "./panes/pane.ts";
import { drawPatternChoices, showPattern } from "./patterns.ts";
import { drawPanelChoice } from "./results.ts";
import { keepAsking, type Server, server, trouble } from "./server/connection.ts";
import { drawJobs, leaveJobsOnClosing } from "./server/jobs.ts";
import { type Among, factsOf, type Opened, opening, screenedAs } from "./server/opened.ts";
import type { AnalysisForm, Screened } from "./server/protocol.ts";
import { type Standing, standingOf } from "./server/runs.ts";
import { takeTokenFromLink } from "./server/token.ts";
import { keepDrawn, state } from "./store.ts";
import { drawTabs, isOnShow } from "./tabs.ts";
import { classControls, drawSelectedClass, selectedClass } from "./tools/classes.ts";
import { detectorMarks, detectorTool, drawDetectorForm } from "./tools/detectors.ts";
import { followGrid } from "./tools/grid.ts";
import { patternControls, scanImageOf } from "./tools/scan-tools.ts";
import { leaveDetectors, showDetectors } from "./virtual-images.ts";

const NOT_RUN: Standing = { isOfOptions: false, isAsked: false, isPending: false };

const patternPane = new Pane("pattern");
const imagePane = new Pane("image");

/** For under the pattern. An analysis has its own word on what screening doubts, such as the rotation. */
function generalWarnings({ screening, screeningFailure, described }: Opened, form: AnalysisForm | undefined): string[] {
  const failed = screeningFailure ? [`Screening failed. ${screeningFailure.message}`] : [];
  return [...new Set([...failed, ...(screening && !form ? screening.warnings : described.warnings)])];
}

function withScreeningTab(opened: Opened, { outcome, isOfOptions }: Standing = NOT_RUN): Opened {
  if (!outcome?.results || !isOfOptions) return opened;
  const { warnings, pattern } = outcome.presented;
  return screenedAs(opened, { results: outcome.results as Screened["results"], warnings, pattern });
}

function drawPanes(
  opened: Opened,
  form: AnalysisForm | undefined,
  standing: Standing,
  among: Among | undefined,
  colormaps: readonly string[],
): void {
  const image = form ? showAnalysis(opened, form, standing) : showDetectors(opened);
  const outcome = standing.isOfOptions && !standing.outcome?.preview ? standing.outcome : undefined;
  const where = state.where ?? (standing.outcome?.presented.hasOverlay ? "point" : "all");
  const pattern = standing.outcome?.presented.pattern ?? opened.pattern;
  drawPatternChoices(opened, where, among);
  const scanImage = scanImageOf(image.picture?.raster, opened);
  const parts = scanImage
    ? [
        classControls(opened, form, scanImage),
        form ? referenceControls(form, scanImage) : {},
        patternControls(scanImage, where),
      ]
    : [];
  const onImage: Controls = {
    tools: parts.flatMap(({ tools = [] }) => tools),
    marks: parts.flatMap(({ marks = [] }) => marks),
  };
  const onPattern: Controls = form ? {} : { tools: [detectorTool(opened)], marks: detectorMarks(opened) };
  imagePane.draw(image, onImage, colormaps);
  drawKeys(form?.name ?? "", image);
  const warnings = generalWarnings(opened, form).filter((warning) => !image.picture?.warnings.includes(warning));
  patternPane.draw({ ...showPattern({ ...opened, pattern }, where, outcome, among), warnings }, onPattern, colormaps);
}

function nameOf({ acquisitions }: Server): string {
  const listed = acquisitions.find(({ id }) => id === state.acquisition);
  if (listed) return listed.name;
  if (acquisitions.length === 0) return "There are no acquisitions here yet";
  return state.acquisition ? "That acquisition is no longer here" : "Choose an acquisition";
}

function draw(): void {
  const problem = find("#problem");
  problem.hidden = !trouble;
  setText(problem, trouble && `${trouble.message} The page will carry on when it can.`);
  if (!server) return;
  const { acquisitions, forms, capabilities } = server;
  const listed = acquisitions.find(({ id }) => id === state.acquisition);
  const form = forms.analyses.find(isOnShow);
  const { opened: found, failure, waiting } = opening(listed);
  if (found) followGrid(found, forms.analyses);
  const among = found && selectedClass(found, forms.analyses);
  // Every analysis is kept in step, so that one goes on in the background, or stops when its settings change.
  const standings = new Map(found ? forms.analyses.map((each) => [each.name, standingOf(found, each, among)]) : []);
  const standing = (form && standings.get(form.name)) ?? NOT_RUN;
  const opened = found && withScreeningTab(found, standings.get(forms.roles.opening));

  drawNavigation(server);
  drawTabs(forms.analyses);
  drawSelectedClass(among, form);
  drawJobs(acquisitions);
  drawSettings(forms.settings, listed, failure);
  setText(find("#name"), nameOf(server));
  setText(find("#facts"), opened && factsOf(opened));
  setText(find("title"), listed ? `${listed.name} · stemkit` : "stemkit");
  find("#work").hidden = find("#bar").hidden = !listed;

  find("#analysis").hidden = !form;
  find("#detector").hidden = form !== undefined || !opened;
  if (form) drawAnalysisForm(form, standing);
  else if (opened) drawDetectorForm(opened);
  drawPanelChoice(form, standing.outcome?.presented, opened);
  drawFacts(form?.name ?? "", standing);
  if (form || !opened) leaveDetectors(opened);

  if (opened) drawPanes(opened, form, standing, among, capabilities.colormaps);
  else {
    const isBusy = listed !== undefined && !failure;
    patternPane.draw({ isCurrent: false, isBusy, failure, notice: waiting }, {}, capabilities.colormaps);
    imagePane.draw({ isCurrent: false, isBusy }, {}, capabilities.colormaps);
    drawKeys("", { isCurrent: false });
  }
}

takeTokenFromLink();
keepDrawn(draw);
listenToKeys();
leaveJobsOnClosing();
keepAsking();
