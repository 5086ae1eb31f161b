// All that the page shows is named in the address, so that any view can be linked to.
//
//   #/?project=NAME                    the overview
//   #/sessions?q=…&level=…             the list
//   #/session/ID                       a run; also /agent/ID, /step/ID and /steps
//   #/issue/ID    #/lesson/ID

function currentRoute() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, id, part, partId] = path.split("/").map(decoded);
  return {
    view,
    id,
    part,
    partId,
    params: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // A link that was cut in the middle of an escape.
  }
}

function href(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${path.filter(Boolean).map(encodeURIComponent).join("/")}${`${query}` && `?${query}`}`;
}

const overviewLink = (project) => href([], { project });
const listLink = (params) => href(["sessions"], params);
const lessonLink = (lesson) => href(["lesson", lesson.id]);
const runLink = (run) => href(["session", run.id]);
const laneLink = (run, lane) => href(["session", run.id, "agent", lane.id]);
const stepLink = (run, step) => href(["session", run.id, "step", step.id]);

/** Runs that opened alike and went wrong alike may share an issue's id. */
function issueLink(run, issue) {
  const isShared = ROWS_BY_ISSUE.get(issue.id).length > 1;
  return href(["issue", issue.id], { session: isShared && run.id });
}

/** The present address with other parameters. */
function linkWith(changes) {
  const { view, id, part, partId, params } = currentRoute();
  return href([view, id, part, partId], { ...params, ...changes });
}

function go(link) {
  rememberScroll();
  location.hash = link;
}

/** Typing makes one entry in the history, and not one for each letter. */
function goWhileTyping(link, continues) {
  rememberScroll();
  history[continues ? "replaceState" : "pushState"](null, "", link);
  show({ keepsFocus: true });
}

function rememberScroll() {
  history.replaceState({ scroll: scrollY }, "");
}
