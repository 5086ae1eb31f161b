// The list of runs, with its filters.

const ROWS_A_PAGE = 50;
const KINDS_A_ROW = 3;
const ABOVE_ANY_SEVERITY = 101;

/** By the name that `sort` has for them. Those that no run has a value for are left out. */
function runColumns(params = {}) {
  const worst = (row) => (row.error ? ABOVE_ANY_SEVERITY : (row.findings[0]?.severity ?? -1));
  const columns = {
    title: {
      title: capital(NOUN),
      style: "main",
      cell: (row) => titleCell(row, params),
      key: (row) => row.title.toLowerCase(),
      isAlphabetical: true,
    },
    project: PROJECTS.length > 0 && {
      title: "Project",
      style: "project",
      cell: (row) => row.project,
      key: (row) => row.project?.toLowerCase() ?? "",
      isAlphabetical: true,
    },
    date: {
      title: "Date",
      style: "date",
      cell: (row) => row.start && longDate(row.start),
      key: (row) => row.start ?? 0,
    },
    level: {
      title: "Level",
      style: "level",
      cell: (row) => badge(row.level, row.headline),
      key: worst,
    },
    kind: {
      title: "Found",
      style: "found",
      cell: kindChips,
      key: (row) => row.findings[0]?.type ?? "\uffff",
      isAlphabetical: true,
    },
    agents: {
      title: "Agents",
      style: "number",
      cell: (row) => row.format && figure(row.agents),
      key: (row) => row.agents,
    },
    cost: ROWS.some((row) => row.cost) && {
      title: "Cost",
      style: "number",
      cell: (row) => row.cost,
      key: (row) => row.usd,
    },
  };
  return new Map(Object.entries(columns).filter(([, column]) => column));
}

/** Under the title stands the finding that the filters ask for, or else the worst. */
function titleCell(row, params) {
  const finding = row.findings.find((each) => fitsFinding(each, params));
  const isAskedFor = finding && params.kind;
  const link = el("a", { href: isAskedFor ? issueLink(row, finding) : runLink(row) }, row.title);
  const about = row.error || finding?.summary;
  return [link, about && el("p.muted.brief", withCode(about))];
}

function kindChips(row) {
  const kinds = [...groupBy(row.findings, (finding) => finding.type)];
  const chips = kinds.slice(0, KINDS_A_ROW).map(([type, found]) => {
    const attributes = { href: issueLink(row, found[0]), title: found[0].summary };
    return el(
      `a.chip.${found[0].level}`,
      attributes,
      found.length > 1 ? `${type} ×${found.length}` : type,
    );
  });
  return [
    chips,
    kinds.length > KINDS_A_ROW && el("span.muted", ` and ${kinds.length - KINDS_A_ROW} more`),
  ];
}

function listView() {
  const controls = filterControls();
  const status = el("p.muted", { role: "status" });
  const results = el("div.card");
  const labelled = ([, control]) => el("label", control.ariaLabel, control);
  const fields = el("div.fields", Object.entries(controls).map(labelled));
  const isOpen =
    !PHONE.matches || Object.keys(currentRoute().params).some((name) => name in controls);
  const form = el("details.filters", { open: isOpen }, el("summary", "Filter and sort"), fields);
  const title = `${capital(NOUN)}s`;
  const element = el(
    "div.page",
    el("header", el("h1", { tabindex: -1 }, title)),
    form,
    status,
    results,
  );

  function update({ params }) {
    for (const [name, control] of Object.entries(controls)) {
      if (control.value !== (params[name] ?? "")) control.value = params[name] ?? "";
    }
    const columns = runColumns(params);
    const column = columns.get(params.sort?.replace(/^-/, ""));
    const order = column
      ? { column, isDescending: params.sort.startsWith("-") }
      : { column: columns.get("level"), isDescending: true };
    const rows = sorted(matchingRows(params), order);
    const pages = Math.max(Math.ceil(rows.length / ROWS_A_PAGE), 1);
    const page = Math.min(Math.max(Math.trunc(params.page) || 1, 1), pages);
    const onsort = (clicked) => {
      const [name] = [...columns].find(([, each]) => each === clicked);
      go(
        linkWith({ sort: `${nextOrder(order, clicked).isDescending ? "-" : ""}${name}`, page: "" }),
      );
    };
    const shown = rows.slice((page - 1) * ROWS_A_PAGE, page * ROWS_A_PAGE);
    const body = el(
      "tbody",
      shown.map((row) => tableRow([...columns.values()], row)),
    );
    const wasSorting = results.querySelector("thead")?.contains(document.activeElement);
    const wasPaging = results.querySelector(".pager")?.contains(document.activeElement);
    fill(status, listStatus(rows, params));
    fill(
      results,
      el(
        "div.scroll",
        el("table.grid.runs", tableHead([...columns.values()], order, onsort), body),
      ),
      pager(page, pages),
    );
    if (wasSorting) return results.querySelector("[aria-sort] button");
    if (wasPaging) scrollTo(0, 0);
    return wasPaging ? body.querySelector("a") : null;
  }

  return { element, title, update };
}

function listStatus(rows, params) {
  const isFiltered = Object.keys(params).some((name) => name !== "sort" && name !== "page");
  const lesson = LESSONS.find(({ id }) => id === params.lesson);
  return [
    `${isFiltered ? `${figure(rows.length)} of ` : ""}${count(ROWS.length, NOUN)}`,
    lesson && [
      ", with the lesson: ",
      el("a", { href: lessonLink(lesson) }, withCode(lesson.summary)),
    ],
    isFiltered && [" · ", el("a", { href: listLink({ sort: params.sort }) }, "Clear the filters")],
  ];
}

function pager(page, pages) {
  if (pages === 1) return null;
  const link = (to, label) =>
    to >= 1 && to <= pages ? el("a", { href: linkWith({ page: to }) }, label) : el("span");
  const place = el("span.muted", `Page ${figure(page)} of ${figure(pages)}`);
  return el(
    "nav.pager",
    { "aria-label": "Pages" },
    link(page - 1, "← Previous"),
    place,
    link(page + 1, "Next →"),
  );
}

/** By the name of their parameter. */
function filterControls() {
  const set = (name) => (value) => go(linkWith({ [name]: value, page: "" }));
  const input = (name, label, attributes) =>
    el("input", {
      "aria-label": label,
      onchange: ({ target }) => set(name)(target.value),
      ...attributes,
    });
  const names = (all) => [...new Set(all)].sort().map((name) => [name, name]);
  const levels = Object.entries(LEVELS).map(([value, [label]]) => [value, label]);
  const states = Object.entries(STATES).filter(([level]) =>
    ROWS.some((row) => row.level === level),
  );
  const orders = [...runColumns()].flatMap(([name, { title, isAlphabetical }]) => [
    [isAlphabetical ? name : `-${name}`, `${title}, ${isAlphabetical ? "A to Z" : "descending"}`],
    [isAlphabetical ? `-${name}` : name, `${title}, ${isAlphabetical ? "Z to A" : "ascending"}`],
  ]);
  const kinds = names(ROWS.flatMap((row) => row.findings.map((finding) => finding.type)));
  const isDated = ROWS.some((row) => row.start);
  const controls = {
    project:
      PROJECTS.length > 0 &&
      choice("Project", [["", "All"], ...names(PROJECTS.map(({ name }) => name))], set("project")),
    level: choice("Level", [["", "Any"], ...levels, ...states], set("level")),
    kind: choice("Kind of finding", [["", "Any"], ...kinds], set("kind")),
    from: isDated && input("from", "From", { type: "date" }),
    to: isDated && input("to", "To", { type: "date" }),
    cost:
      ROWS.some((row) => row.cost) &&
      input("cost", "Cost from, $", { type: "number", min: 0, step: "any" }),
    sort: choice("Order", [["", "Most serious first"], ...orders], set("sort")),
  };
  return Object.fromEntries(Object.entries(controls).filter(([, control]) => control));
}
