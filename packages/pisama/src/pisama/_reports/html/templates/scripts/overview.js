// The first view of many runs: of all, or of one project.

const RUNS_IN_OVERVIEW = 8;

function overviewView(project) {
  const rows = project ? ROWS.filter((row) => row.project === project.name) : ROWS;
  const projects = project ? [project] : PROJECTS;
  const name = project?.name;
  const troubled = rows.filter((row) => row.findings.some(isSerious)).length;
  const title = `${name ? `${name}: ` : ""}${figure(troubled)} of ${count(rows.length, NOUN)} had issues`;
  const times = extent(rows.flatMap((row) => (row.start ? [row.start, row.end] : [])));
  const about = project
    ? project.folders.map((folder) => el("code", folder))
    : [
        PROJECTS.length > 0 && count(PROJECTS.length, "project"),
        count(SUMMARY.calls, "tool call"),
        SUMMARY.tokens,
      ];
  const all = el("a", { href: listLink({ project: name }) }, `All ${count(rows.length, NOUN)}`);
  const unsorted = [...runColumns().values()].map((column) => ({ ...column, key: null }));
  const first = table(unsorted, rows.slice(0, RUNS_IN_OVERVIEW));
  first.querySelector("table").classList.add("runs");
  const element = el(
    "div.page",
    el("header", el("h1", { tabindex: -1 }, title), facts(period(...times), about)),
    tiles(rows, project),
    spendSection(rows, name),
    el("div.pair", lessonsSection(projects), recurringSection(rows, name)),
    progressSection(projects),
    !project && PROJECTS.length > 1 && projectsSection(),
    projects.length === 1 && subagentsSection(projects[0]),
    section(troubled ? "The most serious" : "The latest", all, first),
  );
  return { element, title };
}

function tiles(rows, project) {
  const tile = (label, value, params, level = "") => {
    const link = listLink({ project: project?.name, ...params });
    return el(`a.card.tile.${level}`, { href: link }, el("b", value), el("span", label));
  };
  const having = (level) => rows.filter((row) => row.findings.some(LEVELS[level][1])).length;
  const findings = (label, level) =>
    tile(label, figure(having(level)), { level }, having(level) ? level : "");
  const unread = rows.filter((row) => row.error).length;
  const cost = (project ?? SUMMARY).cost;
  const isLowerBound = cost.startsWith("at least ");
  return el(
    "div.tiles",
    tile(rows.length === 1 ? NOUN : `${NOUN}s`, figure(rows.length)),
    findings("with a failure", "failure"),
    findings("with a warning", "warning"),
    findings("with advice", "advice"),
    unread > 0 && tile("not analysed", figure(unread), { level: "error" }, "error"),
    cost.includes("$") &&
      tile(`${isLowerBound ? "at least, " : ""}at list prices`, cost.replace("at least ", ""), {
        sort: "-cost",
      }),
  );
}

function recurringSection(rows, project) {
  const found = rows.flatMap((row) =>
    row.findings.filter(isSerious).map((finding) => ({ ...finding, row })),
  );
  const kinds = [...groupBy(found, (finding) => finding.type)].map(([type, findings]) => ({
    ...SUMMARY.recurring.find((kind) => kind.type === type),
    type,
    findings,
    runs: new Set(findings.map((finding) => finding.row)).size,
  }));
  if (!kinds.length) return null;
  kinds.sort((one, other) => other.runs - one.runs);
  const list = el("ol.lessons");
  const more = drawInParts(list, kinds, 6, ({ type, about, fix, findings, runs }) => {
    const link = listLink({ project, kind: type, level: "issues" });
    const wastes = findings.map((finding) => finding.wasted).filter(Boolean);
    const waste = {
      tokens: sum(wastes, (each) => each.tokens),
      usd: sum(wastes, (each) => each.usd),
      complete: wastes.every((each) => each.complete),
    };
    const figures = facts(
      el("code", type),
      el("a", { href: link }, count(runs, NOUN)),
      count(findings.length, "issue"),
      waste.tokens > 0 && `wasted ${wasteText(waste)}`,
    );
    return el(
      "li",
      el("h3", el("a", { href: link }, withCode(about || type))),
      figures,
      fix && el("p", withCode(fix)),
    );
  });
  return section(
    "Recurring failures",
    el("span.muted", "the most frequent first"),
    el("div.card", list, more),
  );
}

function countColumn(title, valueOf, cell = (item) => figure(valueOf(item))) {
  return { title, style: "number", key: valueOf, cell };
}

function projectsSection() {
  const name = (project) =>
    el("a", { href: overviewLink(project.name), title: project.folders.join("\n") }, project.name);
  const last = (project) => extent(project.rows.map((row) => row.end ?? 0))[1] ?? 0;
  const cost = countColumn(
    "Cost",
    (project) => project.usd,
    (project) => project.cost,
  );
  const columns = [
    {
      title: "Project",
      style: "main",
      cell: name,
      key: (project) => project.name.toLowerCase(),
      isAlphabetical: true,
    },
    countColumn(`${capital(NOUN)}s`, (project) => project.rows.length),
    countColumn(
      "With issues",
      (project) => project.rows.filter((row) => row.findings.some(isSerious)).length,
    ),
    countColumn("Lessons", (project) => project.lessons.length),
    countColumn("Last active", last, (project) => last(project) > 0 && longDate(last(project))),
    cost,
  ];
  return section("Projects", null, table(columns, PROJECTS, { sortBy: cost }));
}

function subagentsSection({ subagents }) {
  const cost = countColumn(
    "Cost",
    (kind) => kind.usd,
    (kind) => dollars(kind.usd, kind.complete),
  );
  const columns = [
    { title: "Type", style: "main", cell: (kind) => kind.type },
    countColumn("Started", (kind) => kind.runs),
    countColumn("Failed", (kind) => kind.failed),
    cost,
  ];
  return (
    subagents.length > 0 &&
    section("Sub-agents", null, table(columns, subagents, { sortBy: cost, size: 6 }))
  );
}
