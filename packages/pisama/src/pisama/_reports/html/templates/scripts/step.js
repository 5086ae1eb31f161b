// One step of a transcript: something said, a call with its result, or an event.

const CLIPPED = /^\[(?:… )?[\d,]+ characters left out|^\[cut from \d+/m;
const UUID = /([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}/;
const LONG_TEXT = 1400;
const LONG_BRIEF = 700;

const STATUSES = {
  failed: ["failure", "failed"],
  refused: ["warning", "refused"],
  cancelled: ["advice", "cancelled"],
  unanswered: ["advice", "no result"],
};
const EVENTS = {
  interrupt: "The user interrupted",
  compaction: "The context was compacted",
  resume: "The session was resumed",
  exit: "The user left",
};

const isSpoken = (step) => ["prompt", "reply", "brief", "report", "message"].includes(step.kind);

const hasFailed = (step) =>
  step.status === "failed" || (step.kind === "report" && step.lane.outcome === "failed");

/** The text of a step's first part of these kinds. A brief or a report is kept with its agent. */
function textOf(step, ...kinds) {
  for (const kind of kinds) {
    const part = step.parts?.find((each) => each[0] === kind);
    if (part) return kind === "brief" || kind === "report" ? handover(step.peer[kind]) : part[1];
  }
  return "";
}

const handover = (step) => (step ? textOf(step, "text") : "");
const textsOf = (step) => (step.parts ?? []).map(([kind]) => textOf(step, kind));

function inFolder(run, path) {
  const folder = run.folder.replaceAll("\\", "/");
  const isInside = folder && path.replaceAll("\\", "/").startsWith(`${folder}/`);
  return isInside ? path.slice(folder.length + 1) : path;
}

function stepTitle(step) {
  if (step.kind === "prompt") return "User";
  if (step.kind === "reply") return step.lane.name === "main" ? "Assistant" : step.lane.name;
  if (step.kind === "brief") return `Brief from ${step.lane.parent?.name ?? "its parent"}`;
  if (step.kind === "report") return `Report to ${step.lane.parent?.name ?? "its parent"}`;
  const name = step.name ?? step.kind;
  if (step.kind === "event" && Object.hasOwn(EVENTS, name)) return EVENTS[name];
  return step.kind === "message" ? capital(name.replaceAll("_", " ")) : name;
}

/** What tells a step from its neighbours, on one line. */
function stepSubject(run, step) {
  if (step.action === "delegate" && step.peer) return step.peer.name;
  if (textOf(step, "path")) return inFolder(run, textOf(step, "path"));
  if (step.kind === "node") return oneLine(textOf(step, "error", "output", "arguments"));
  if (step.kind === "event" && Object.hasOwn(EVENTS, step.name)) return "";
  const said = textOf(step, "command", "text", "report");
  return said ? firstLine(said) : oneLine(textOf(step, "arguments", "error", "output"));
}

const oneLine = (text) => text.slice(0, 400).replace(/\s+/g, " ").slice(0, 200);

function placeName(file, line, record) {
  const name = file.split(/[\\/]/).pop().replace(UUID, "$1…");
  if (line && !record) return `${name}:${line}`;
  return record ? `${name} step ${record}` : name;
}

/** The command that shows what the page leaves out of a step. */
function commandFor(run, step, option = "") {
  if (run.format !== "claude_code") return `pisama analyze ${shellWord(run.file)} --html run.html`;
  return `pisama-cc show ${shellWord(step.line ? `${step.file}:${step.line}` : run.file)}${option}`;
}

function stepElement(run, step, { isOpen, namesLane }) {
  const attributes = { "data-step": step.id, tabindex: -1 };
  const when = step.time ? clock(step.time) : `#${step.record ?? step.line ?? step.position + 1}`;
  const place = placeName(step.file, step.line, step.record);
  const link = el("a.when", { href: stepLink(run, step), title: place, tabindex: -1 }, when);
  const lane =
    namesLane && !["reply", "node", "plan"].includes(step.kind) && el("span.chip", step.lane.name);
  const body = isSpoken(step) ? spoken(run, step, lane, isOpen) : folded(run, step, lane, isOpen);
  const status = hasFailed(step) ? "failed" : step.status;
  return el(`li.step.${step.kind}.${status ?? ""}`, attributes, link, body);
}

function statusBadge(step) {
  return step.status && badge(...STATUSES[step.status]);
}

function pin(run, issue) {
  const label = `Issue ${issue.number}: ${issue.summary}`;
  const attributes = { href: issueLink(run, issue), title: label, "aria-label": label };
  return el(`a.pin.${issue.level}`, attributes, String(issue.number));
}

function spoken(run, step, lane, isOpen) {
  const sender = step.peer && [
    "from ",
    el("a", { href: laneLink(run, step.peer) }, step.peer.name),
  ];
  const head = el(
    "div.who",
    lane,
    el("b", stepTitle(step)),
    sender && el("span", sender),
    statusBadge(step),
    step.issues.map((issue) => pin(run, issue)),
  );
  const text = textOf(step, "text", "report");
  const error = textOf(step, "error");
  const body = el(
    "div.said",
    error && el("pre.error", error),
    /^[{[]\s*["{]/.test(text) ? el("pre", text) : prose(text),
  );
  const isHandover = step.kind === "brief" || step.kind === "report";
  const isLong = text.length > LONG_TEXT && !isHandover && !isOpen;
  return el("div.bubble", head, body, isLong && unfolder(body), clipNote(run, step));
}

function unfolder(body) {
  body.classList.add("clamped");
  const toggle = ({ target }) => {
    target.textContent = body.classList.toggle("clamped") ? "Show all" : "Show less";
  };
  return button("Show all", toggle, { class: "quiet" });
}

/** The inside is drawn when it is first opened. */
function folded(run, step, lane, isOpen) {
  const summary = el(
    "summary",
    lane,
    el("b", stepTitle(step)),
    el("span.subject", stepSubject(run, step)),
    step.took >= 5 * SECOND && el("span.muted", duration(step.took)),
    statusBadge(step),
    step.issues.map((issue) => el(`span.pin.${issue.level}`, String(issue.number))),
  );
  const inside = el("div.inside");
  const draw = () =>
    inside.hasChildNodes() || fill(inside, callParts(run, step), callFooter(run, step));
  const details = el("details", { ontoggle: draw }, summary, inside);
  if (isOpen || step.status === "failed" || step.issues.length) {
    details.open = true;
    draw();
  }
  return details;
}

function callParts(run, step) {
  const labelled = (label, content) => [el("p.label", label), content];
  const edit =
    textOf(step, "removed", "added") && diffLines(textOf(step, "removed"), textOf(step, "added"));
  const editKind = textOf(step, "removed") ? "removed" : "added";
  return step.parts.map(([kind]) => {
    const text = textOf(step, kind);
    if (kind === "command") return el("pre.command", text);
    if (kind === "path") return el("p.path", el("code", text));
    if (kind === "removed" || kind === "added") return kind === editKind && diffBlock(edit);
    if (kind === "arguments" && text.includes("*** Begin Patch"))
      return diffBlock(patchLines(text));
    if (kind === "arguments" && step.kind === "node") return labelled("Input", el("pre", text));
    if (kind === "arguments") return el("pre.arguments", text);
    if (kind === "error") return labelled("Error", el("pre.error", text));
    if (kind === "output")
      return labelled(step.kind === "node" ? "Output" : "Result", el("pre", text));
    const said = prose(text);
    if (kind === "text") return said;
    return labelled(capital(kind), [
      said,
      kind === "brief" && text.length > LONG_BRIEF && unfolder(said),
    ]);
  });
}

function callFooter(run, step) {
  const peer = step.peer && el("a", { href: laneLink(run, step.peer) }, `Follow ${step.peer.name}`);
  const link = el(
    "a",
    { href: stepLink(run, step) },
    placeName(step.file, step.line, step.record) || "Link",
  );
  const issues = step.issues.map((issue) =>
    el("a", { href: issueLink(run, issue) }, `Issue ${issue.number}`),
  );
  return [clipNote(run, step), facts(issues, peer, link, step.took > 0 && duration(step.took))];
}

function clipNote(run, step) {
  if (!textsOf(step).some((text) => CLIPPED.test(text))) return null;
  if (run.format !== "claude_code") return el("p.muted", "Clipped. The log has the whole.");
  return el("p.muted", "Clipped. To see more: ", commandToCopy(commandFor(run, step, " --full")));
}

/** Stands for neighbouring steps whose text the page has no room for. */
function leftOutElement(run, steps, target) {
  const first = steps.includes(target) ? target : steps[0];
  const which = first === target ? `, among them this one (${stepTitle(first)})` : "";
  const what =
    steps.length === 1
      ? `1 step (${stepTitle(first)}) is`
      : `${count(steps.length, "step")}${which}${which && ","} are`;
  const text = `${what} left out, to keep this page small. To read on: `;
  const body = el("p", text, commandToCopy(commandFor(run, first)));
  return el(
    "li.step.left-out",
    { "data-step": first.id, tabindex: -1 },
    el("span.when", first.time && clock(first.time)),
    body,
  );
}
