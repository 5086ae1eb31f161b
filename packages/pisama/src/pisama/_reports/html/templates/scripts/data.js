// The embedded data. The index is read at once, and a run's transcript when the run is opened.

const embedded = (id) => document.getElementById(id)?.textContent;

const SUMMARY = JSON.parse(embedded("summary"));
const NOUN = SUMMARY.noun;
const ROWS = JSON.parse(embedded("rows"));
const ROW_BY_ID = new Map(ROWS.map((row) => [row.id, row]));
const IS_ALONE = ROWS.length === 1;
const ROWS_BY_ISSUE = groupBy(
  ROWS.flatMap((row) => row.findings.map(({ id }) => ({ id, row }))),
  ({ id }) => id,
);
const PROJECTS = SUMMARY.projects;
const LESSONS = PROJECTS.flatMap((project) =>
  project.lessons.map((lesson, rank) => ({ ...lesson, project, rank })),
);

for (const namesakes of groupBy(PROJECTS, (project) => project.name).values()) {
  for (const project of namesakes) {
    if (namesakes.length > 1) project.name = tellingFolder(project, namesakes);
    project.rows = project.runs.map((id) => ROW_BY_ID.get(id)).filter(Boolean);
    for (const row of project.rows) row.project = project.name;
  }
}

// A fork has the title of its original, and so has each run of a workflow.
for (const namesakes of groupBy(ROWS, (row) => row.title).values()) {
  if (namesakes.length === 1) continue;
  const byTime = groupBy(namesakes, (row) => row.end && `${shortDate(row.end)} ${clock(row.end)}`);
  for (const [time, rows] of byTime) {
    for (const row of rows)
      row.title += ` (${time && rows.length === 1 ? time : row.id.slice(0, 8)})`;
  }
}

/** The shortest end of a project's folder that no other project of its name has. */
function tellingFolder(project, namesakes) {
  const end = ({ folders }, length) => (folders[0] ?? "").split(/[\\/]/).slice(-length).join("/");
  const isShared = (length) =>
    namesakes.some((other) => other !== project && end(other, length) === end(project, length));
  let length = 2;
  while (isShared(length) && end(project, length) !== end(project, length + 1)) length++;
  return end(project, length) || project.name;
}

const RUNS_KEPT = 12;
const openedRuns = new Map();

/** A row with its issues, lanes and steps. */
function loadRun(id) {
  if (!openedRuns.has(id)) {
    if (openedRuns.size >= RUNS_KEPT) openedRuns.delete(openedRuns.keys().next().value);
    openedRuns.set(id, readRun(ROW_BY_ID.get(id)));
  }
  return openedRuns.get(id);
}

async function readRun(row) {
  const packed = embedded(`transcript-${row.id}`);
  const transcript = packed ? await unpack(packed) : { lanes: [], steps: [], shared_files: [] };
  const run = { ...row, ...JSON.parse(embedded(`detail-${row.id}`)), ...transcript };
  linkLanes(run);
  linkSteps(run);
  // Agents that take turns in one conversation, and a workflow's nodes, are read together.
  const delegates = run.lanes.some((lane) => lane.spawn || lane.brief);
  run.isReadTogether = run.lanes.length > 1 && !delegates;
  placeSteps(run);
  linkIssues(run);
  return run;
}

function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** Positions become references, and what was left out as a default comes back. */
function linkLanes(run) {
  const defaults = { outcome: "unknown", complete: true, calls: 0, usd: 0, models: [] };
  run.lanes = run.lanes.map((lane) => ({ ...defaults, ...lane, steps: [] }));
  for (const lane of run.lanes) {
    lane.parent = run.lanes[lane.parent];
    for (const key of ["brief", "report", "spawn", "result"]) lane[key] = run.steps[lane[key]];
  }
}

function linkSteps(run) {
  run.stepById = new Map();
  const bearers = new Map();
  run.steps.forEach((step, position) => {
    step.position = position;
    step.lane = run.lanes[step.lane ?? 0];
    step.peer = run.lanes[step.peer];
    step.file = run.sources[step.source ?? 0];
    step.took ??= 0;
    step.time = step.start === undefined ? undefined : run.origin + step.start;
    step.issues = [];
    const name = nameInLinks(step);
    bearers.set(name, (bearers.get(name) ?? 0) + 1);
    step.id = bearers.get(name) === 1 ? name : `${name}.${bearers.get(name)}`;
    run.stepById.set(step.id, step);
    if (step.derived && step.kind === "brief") step.lane.steps.unshift(step);
    else step.lane.steps.push(step);
  });
}

/** A step is named by its place in the log, which stays when the log grows. */
function nameInLinks(step) {
  if (step.derived) return `${step.lane.id}-${step.kind}`;
  const place = step.record ?? step.line ?? step.position + 1;
  return step.source ? `${step.lane.id}-${place}` : String(place);
}

function linkIssues(run) {
  run.issues.forEach((issue, at) => {
    Object.assign(issue, run.findings[at], { number: at + 1 });
    for (const item of issue.proof) {
      locateProof(run, item);
      if (item.step && !item.step.issues.includes(issue)) item.step.issues.push(issue);
    }
    // A rule cites the failure first, unless it marks another record.
    const located = issue.proof.filter((item) => item.step);
    issue.failure = located.find((item) => item.is_decisive) ?? located[0];
  });
}

/** Gives an item of proof its step and time, if it lies in this run. */
function locateProof(run, item) {
  if (typeof item.step === "number") {
    item.step = run.steps[item.step];
  } else if (item.run === run.id && item.line) {
    const there = run.steps.filter(
      (step) => step.file === item.file && [step.line, step.result_line].includes(item.line),
    );
    item.step = there.find((step) => step.kind === "call") ?? there[0];
    item.is_result = item.step?.line !== item.line;
  }
  if (item.step?.time) item.time = item.step.time + (item.is_result ? item.step.took : 0);
}
