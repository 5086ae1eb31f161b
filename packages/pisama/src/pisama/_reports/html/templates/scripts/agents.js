// The tables of a run: its agents or nodes, and the files that several agents touched.

const AGENTS_A_CELL = 5;

function outcomeOf(run, lane) {
  if (lane.outcome === "failed") return badge("failure", "failed");
  if (lane.outcome === "killed") return badge("warning", run.is_workflow ? "cancelled" : "stopped");
  if (lane.outcome === "completed") return lane.parent || run.is_workflow ? "completed" : "";
  if (run.is_workflow)
    return lane.steps.every((step) => step.kind === "plan") ? "no run in the log" : "";
  return lane.parent ? "end not logged" : "";
}

/** A figure, marked if it is a lower bound. Unknown is not zero. */
function bound(lane, number, format) {
  if (lane.complete) return number === undefined ? "" : format(number);
  return number ? `≥${format(number)}` : "?";
}

function nameColumn(run, title) {
  const cell = (lane) => {
    if (lane.isTotal) return lane.name;
    const about = [
      lane.internal ? "started by the host" : lane.role !== lane.name && lane.role,
      lane.separate && `also a ${NOUN} of its own`,
      ...lane.models,
    ];
    const told =
      lane.reported_tokens && !lane.tokens && `≥${compact(lane.reported_tokens)} tokens in all`;
    const pins = run.issues.filter(
      (issue) => issue.failure && laneOfFailure(issue.failure) === lane,
    );
    const name = el("a", { href: laneLink(run, lane) }, lane.name);
    return [
      name,
      " ",
      pins.slice(0, 5).map((issue) => pin(run, issue)),
      facts(outcomeOf(run, lane), about, told),
    ];
  };
  return {
    title,
    style: "main",
    cell,
    key: (lane) => lane.name.toLowerCase(),
    isAlphabetical: true,
  };
}

function numberColumn(title, valueOf, format) {
  const cell = (lane) => bound(lane, valueOf(lane), format);
  return { title, style: "number", cell, key: (lane) => valueOf(lane) ?? -1 };
}

const COST_COLUMN = {
  title: "Cost",
  style: "number",
  cell: (lane) => lane.cost || (lane.complete ? "" : "?"),
  key: (lane) => lane.usd,
};

function agentsSection(run) {
  const lanes = run.lanes;
  const counts = lanes.some((lane) => lane.tokens);
  const tokens = ["Input", "Cached", "Output"].map((title, at) =>
    numberColumn(title, (lane) => lane.tokens?.[at], compact),
  );
  const columns = [nameColumn(run, "Agent"), numberColumn("Calls", (lane) => lane.calls, figure)];
  if (counts) columns.push(...tokens, COST_COLUMN);
  const isComplete = lanes.every((lane) => lane.complete);
  const usd = sum(lanes, (lane) => lane.usd);
  const total = {
    isTotal: true,
    name: "Total",
    complete: isComplete,
    calls: sum(lanes, (lane) => lane.calls),
    tokens: [0, 1, 2].map((at) => sum(lanes, (lane) => lane.tokens?.[at] ?? 0)),
    cost: dollars(usd, isComplete && run.complete),
  };
  const note =
    "≥ and ?: the log lacks some or all of an agent's own steps or token counts. " +
    "“In all” is what its parent was told, which may be one request alone. Totals count logged replies only.";
  const options = { sortBy: counts && COST_COLUMN, foot: lanes.length > 1 && total };
  return section(
    "Agents",
    null,
    table(columns, lanes, options),
    !isComplete && el("p.muted", note),
  );
}

function nodesSection(run) {
  const runsOf = (lane) => lane.steps.filter((step) => step.kind === "node");
  const always = (column) => ({ ...column, style: "number" });
  const took = (lane) => sum(runsOf(lane), (step) => step.took);
  const columns = [
    nameColumn(run, "Node"),
    always({
      title: "Runs",
      cell: (lane) => figure(runsOf(lane).length),
      key: (lane) => runsOf(lane).length,
    }),
  ];
  if (run.lanes.some(took)) {
    columns.push(
      always({
        title: "Time",
        cell: (lane) => runsOf(lane).length > 0 && duration(took(lane)),
        key: took,
      }),
    );
  }
  const counts = run.lanes.some((lane) => lane.tokens);
  if (counts)
    columns.push(
      numberColumn("Tokens", (lane) => lane.tokens && sum(lane.tokens, Number), compact),
      COST_COLUMN,
    );
  return section("Nodes", null, table(columns, run.lanes, { size: 30 }));
}

function filesSection(run) {
  if (run.is_workflow || run.lanes.length < 2) return null;
  const title = "Files that several agents touched";
  if (!run.shared_files.length)
    return section(title, null, el("p.muted", "None, in the steps that the log holds."));
  const agents = (positions) => touches(run, positions);
  const columns = [
    { title: "File", style: "main", cell: (file) => el("code", inFolder(run, file.path)) },
    { title: "Written by", style: "wide", cell: (file) => agents(file.writes) },
    { title: "Write refused", style: "wide", cell: (file) => agents(file.refusals) },
    { title: "Read by", style: "wide", cell: (file) => agents(file.reads) },
  ];
  if (!run.shared_files.some((file) => file.refusals.length)) columns.splice(2, 1);
  return section(title, null, table(columns, run.shared_files, { size: 10 }));
}

/** Each agent leads to the first of its calls. */
function touches(run, positions) {
  const byLane = [
    ...groupBy(
      positions.map((at) => run.steps[at]),
      (step) => step.lane,
    ),
  ];
  const chips = byLane.slice(0, AGENTS_A_CELL).map(([lane, steps]) => {
    const times = steps.length > 1 && el("span", ` ×${steps.length}`);
    return el(
      "a.chip",
      { href: stepLink(run, steps[0]), title: lane.name },
      el("span", lane.name),
      times,
    );
  });
  return [
    chips,
    byLane.length > AGENTS_A_CELL && el("span.muted", ` and ${byLane.length - AGENTS_A_CELL} more`),
  ];
}
