// The page of one run: what was found on the left, and the transcript beside it.
// A narrow screen shows one of the two.

async function runView(id) {
  const run = await loadRun(id);
  const runOf = await locateProofElsewhere(run);
  const timeline = timelineSection(run);
  const issues = issuesSection(run, runOf);
  const hasSteps = run.lanes.length > 0;
  const pane = hasSteps && transcriptPane(run);
  const issuesFirst = run.lanes.length > FEW_LANES || NARROW.matches;
  const skip = pane && button("Skip to the transcript", () => pane.body.focus(), { class: "skip" });
  const findings = el(
    "div.findings",
    issuesFirst ? [issues, timeline?.element] : [timeline?.element, issues],
    hasSteps && [run.is_workflow ? nodesSection(run) : agentsSection(run), filesSection(run)],
    lessonsSeenIn(run),
  );
  const [findingsTab, stepsTab] = [el("a", "Summary"), el("a", "Transcript")];
  const tabs = pane && el("nav.tabs", { "aria-label": "Parts of the page" }, findingsTab, stepsTab);
  const left = el("div.left", runHeader(run), skip, tabs, findings);
  const element = el(`div.run.${pane ? "" : "page"}`, left, pane?.element);
  let opener = null;
  pane?.element?.addEventListener("keydown", (event) => event.key === "Escape" && opener?.focus());

  function update(route, { keepsFocus, restoresScroll }) {
    const { lane, step, issue, missing } = placeIn(run, route);
    const readsSteps = route.params.pane ? route.params.pane === "transcript" : Boolean(route.part);
    element.classList.toggle("reading", readsSteps && hasSteps);
    findingsTab.href = route.part ? linkWith({ pane: "summary" }) : linkWith({ pane: "" });
    stepsTab.href = route.part ? linkWith({ pane: "" }) : linkWith({ pane: "transcript" });
    findingsTab.ariaCurrent = readsSteps ? null : "page";
    stepsTab.ariaCurrent = readsSteps ? "page" : null;
    if (left.contains(document.activeElement)) opener = document.activeElement;
    element.querySelector(".missing")?.remove();
    if (missing) left.firstChild.append(el("p.note.warning.missing", { role: "alert" }, missing));

    const chosen = pane && pane.show(lane, step, route.params);
    timeline?.highlight(step && run.isReadTogether ? step.lane : lane, step);
    const isTranscriptSeen = readsSteps || !NARROW.matches;
    if (chosen && isTranscriptSeen) pane.reveal(chosen);
    else if (NARROW.matches && !keepsFocus && scrollY > left.firstChild.offsetHeight)
      scrollTo(0, 0);
    const card = issue?.open();
    for (const each of findings.querySelectorAll(".issue"))
      each.classList.toggle("current", each === card);
    if (card && !(readsSteps && NARROW.matches)) {
      if (!restoresScroll) card.scrollIntoView({ block: NARROW.matches ? "start" : "nearest" });
      return card.querySelector("summary");
    }
    if (pane?.element?.querySelector(".tools").contains(document.activeElement))
      return document.activeElement;
    return readsSteps && pane ? (chosen ?? pane.body) : null;
  }

  return { element, title: run.title, mounted: timeline?.draw, update };
}

/** The lane, step and issue that an address names. Without a lane, all are read together. */
function placeIn(run, { view, id, part, partId }) {
  const usual = run.isReadTogether ? undefined : run.lanes[0];
  const gone = (what) => ({ lane: usual, missing: `This ${NOUN} has no ${what} “${partId}”.` });
  const at = (step) => ({ step, lane: step && !run.isReadTogether ? step.lane : usual });
  if (view === "issue") {
    const issue = run.issues.find((each) => each.id === id);
    return { issue, ...at(issue.failure?.step) };
  }
  if (part === "step")
    return run.stepById.has(partId) ? at(run.stepById.get(partId)) : gone("step");
  if (part === "agent") {
    const lane = run.lanes.find((each) => each.id === partId);
    return lane ? { lane } : gone("agent");
  }
  return part === "steps" ? {} : at(run.issues[0]?.failure?.step);
}

function runHeader(run) {
  const project =
    run.project && !IS_ALONE && el("a", { href: overviewLink(run.project) }, run.project);
  const when = run.start && `${longDate(run.start)} ${clock(run.start).slice(0, 5)}`;
  return el(
    "header",
    el("h1", { tabindex: -1 }, el(`span.verdict.${run.level}`, run.headline), " ", run.title),
    facts(
      project || run.project,
      when,
      run.end > run.start && duration(run.end - run.start),
      run.facts,
      run.cost,
    ),
    el("p.muted", el("code", run.file)),
    failingNodes(run),
    run.error && el("p.note.failure", run.error),
    run.warnings.map((warning) => el("p.note.warning", warning)),
  );
}

/** Those that ended in an error, and those at which a serious issue lies. */
function failingNodes(run) {
  if (!run.is_workflow) return null;
  const blamed = run.issues.filter((issue) => issue.level === "failure" && issue.failure);
  const lanes = new Set([
    ...blamed.map((issue) => issue.failure.step.lane),
    ...run.lanes.filter((lane) => lane.outcome === "failed"),
  ]);
  const nodes = [...lanes].filter((lane) => lane.id !== "workflow");
  if (!nodes.length) return null;
  const links = nodes.map((lane, at) => [
    at > 0 && ", ",
    el("a", { href: laneLink(run, lane) }, lane.name),
  ]);
  return el(
    "p.note.failure",
    el("b", nodes.length > 1 ? "Failing nodes: " : "Failing node: "),
    links,
  );
}
