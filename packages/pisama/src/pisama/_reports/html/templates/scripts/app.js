// Shows the view that the address names.
//
// A view has an `element` and a `title`. One with `update(route)` stays while only the details of
// the address change; `update` may give the element that is to get the focus.

const MAIN = document.getElementById("main");
const SCROLL_SETTLES = 150;

let shownView = {};
let latestRequest = 0;
let settling;

/** A key that tells views apart, and the function that makes the view. */
function viewFor({ view, id, params }) {
  const missing = (what) => [location.hash, () => missingView(what)];
  const ofRun = (row) => [`run ${row.id}`, () => runView(row.id)];
  if (view === "session")
    return ROW_BY_ID.has(id) ? ofRun(ROW_BY_ID.get(id)) : missing(`${NOUN} “${id}”`);
  if (view === "issue") {
    const rows = (ROWS_BY_ISSUE.get(id) ?? []).map(({ row }) => row);
    return rows.length
      ? ofRun(rows.find((row) => row.id === params.session) ?? rows[0])
      : missing(`issue “${id}”`);
  }
  if (view === "lesson") {
    const lesson = LESSONS.find((each) => each.id === id);
    return lesson ? [`lesson ${id}`, () => lessonView(lesson)] : missing(`lesson “${id}”`);
  }
  if (IS_ALONE) return ofRun(ROWS[0]);
  if (view === "sessions") return ["list", listView];
  if (view) return missing(`part “${view}”`);
  const project = PROJECTS.find(({ name }) => name === params.project);
  if (params.project && !project) return missing(`project “${params.project}”`);
  return [`overview ${project?.name ?? ""}`, () => overviewView(project)];
}

function noticeView(title, text) {
  const home = el("p", el("a", { href: overviewLink() }, "Go to the start"));
  return {
    element: el("div.page", el("header", el("h1", { tabindex: -1 }, title)), el("p", text), home),
    title,
  };
}

function missingView(what) {
  return noticeView(
    "Not in this report",
    `It has no ${what}. The link may be for a report of other logs or another period.`,
  );
}

async function show({ keepsFocus = false } = {}) {
  const request = ++latestRequest;
  clearTimeout(settling); // That scroll belongs to the address before.
  const route = currentRoute();
  const scroll = history.state?.scroll;
  const [key, make] = viewFor(route);
  const isNew = key !== shownView.key;
  if (isNew) {
    const failed = (error) =>
      noticeView(
        "This part cannot be shown",
        `The file may be damaged, or the browser too old: ${error}`,
      );
    const view = await Promise.resolve().then(make).catch(failed);
    if (request !== latestRequest) return;
    shownView = { ...view, key };
    fill(MAIN, view.element);
    document.title = `Pisama: ${view.title}`;
    scrollTo(0, 0);
    view.mounted?.();
  }
  const wanted = shownView.update?.(route, { keepsFocus, restoresScroll: scroll !== undefined });
  updateBar(route);
  if (scroll !== undefined) scrollTo(0, scroll);
  const focus = wanted ?? (isNew && request > 1 ? MAIN.querySelector("h1") : null);
  if (!keepsFocus) focus?.focus({ preventScroll: true });
}

const SEARCH = el("input", {
  type: "search",
  id: "search",
  placeholder: `Search ${NOUN}s`,
  "aria-label": `Search ${NOUN}s`,
  "aria-keyshortcuts": "/",
  oninput() {
    const { view, params } = currentRoute();
    const isListed = view === "sessions";
    const kept = isListed ? params : { project: params.project };
    goWhileTyping(listLink({ ...kept, q: SEARCH.value, page: "" }), isListed && Boolean(params.q));
  },
  onkeydown: ({ key }) => key === "Enter" && MAIN.querySelector("tbody a")?.focus(),
});
const OVERVIEW_TAB = el("a", { href: overviewLink() }, "Overview");
const LIST_TAB = el("a", { href: listLink() }, `${capital(NOUN)}s`);

function updateBar({ view, params }) {
  OVERVIEW_TAB.ariaCurrent = view ? null : "page";
  LIST_TAB.ariaCurrent = view === "sessions" ? "page" : null;
  const query = (view === "sessions" && params.q) || "";
  if (SEARCH.value !== query) SEARCH.value = query;
}

function start() {
  const bar = document.getElementById("bar");
  if (!IS_ALONE) bar.append(el("nav", { "aria-label": "Report" }, OVERVIEW_TAB, LIST_TAB), SEARCH);
  bar.append(button("Light / dark", toggleTheme, { id: "theme" }));

  history.scrollRestoration = "manual";
  addEventListener("scroll", () => {
    clearTimeout(settling);
    settling = setTimeout(rememberScroll, SCROLL_SETTLES);
  });
  addEventListener("popstate", () => show());
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (link.hash !== location.hash) return rememberScroll();
    // The address stays, so the browser tells of no change; the reader still wants to get there.
    event.preventDefault();
    history.replaceState(null, "");
    show();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    (MAIN.querySelector(".tools input") ?? SEARCH).focus();
  });
  show();
}

start();
