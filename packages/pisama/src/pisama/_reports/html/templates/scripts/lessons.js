// What keeps going wrong in a project, and the one change that would stop it.

function lessonFacts(lesson) {
  const {
    sessions,
    of_sessions: all,
    occurrences,
    seconds,
    usd,
    beyond,
    last_seen: lastSeen,
    trend,
  } = lesson.details;
  return facts(
    PROJECTS.length > 1 &&
      el("a", { href: overviewLink(lesson.project.name) }, lesson.project.name),
    `${figure(sessions)} of ${count(all, NOUN)}`,
    occurrences > sessions && count(occurrences, "time"),
    seconds >= 1 && duration(seconds * SECOND),
    usd >= HALF_A_CENT && `${dollars(usd)}${beyond ? ` beyond ${beyond}` : ""}`,
    lastSeen && `last on ${longDate(Date.parse(lastSeen))}`,
    trend === "new" && badge("warning", "new"),
  );
}

/** The best lesson of each project comes before the second best of any. */
function lessonsSection(projects) {
  const lessons = LESSONS.filter((lesson) => projects.includes(lesson.project));
  if (!projects.length) return null;
  if (!lessons.length)
    return section("Lessons", null, el("p.muted", "No mistake recurs often enough for a lesson."));
  lessons.sort(
    (one, other) => one.rank - other.rank || other.details.sessions - one.details.sessions,
  );
  const list = el("ol.lessons");
  const more = drawInParts(list, lessons, 6, (lesson) => {
    const title = el("h3", el("a", { href: lessonLink(lesson) }, withCode(lesson.summary)));
    return el("li", title, lessonFacts(lesson), el("p", withCode(lesson.fix)));
  });
  return section("Lessons", el("span.muted", figure(lessons.length)), el("div.card", list, more));
}

function lessonsSeenIn(run) {
  const items = LESSONS.flatMap((lesson) => {
    if (!lesson.proof.some((item) => item.run === run.id)) return [];
    const title = el("h3", el("a", { href: lessonLink(lesson) }, withCode(lesson.summary)));
    return [el("li", title, lessonFacts(lesson))];
  });
  const title = `Lessons that cite this ${NOUN}`;
  return items.length > 0 && section(title, null, el("div.card", el("ol.lessons", items)));
}

/** Lessons that were applied, with what came of it, and those that no longer occur. */
function progressSection(projects) {
  const rate = ({ sessions, of_sessions: all }) => `${figure(sessions)} of ${count(all, NOUN)}`;
  const item = (project, title, ...about) =>
    el("li", el("h3", withCode(title)), facts(projects.length > 1 && project.name, about));
  const items = projects.flatMap((project) => [
    ...project.applied.map(({ instruction, applied, before, after }) => {
      const when = applied && ` on ${longDate(Date.parse(applied))}`;
      const since = after.of_sessions ? `since: ${rate(after)}` : `no ${NOUN} since`;
      return item(project, instruction, `applied${when || ""}`, `before: ${rate(before)}`, since);
    }),
    ...project.gone.map((gone) =>
      item(project, gone.summary, badge("clean", "gone"), `was in ${rate(gone)}`),
    ),
  ]);
  return (
    items.length > 0 && section("What has changed", null, el("div.card", el("ol.lessons", items)))
  );
}

function lessonView(lesson) {
  const { instruction, basis } = lesson.details;
  const latestFirst = ([one], [other]) =>
    (ROW_BY_ID.get(other)?.end ?? 0) - (ROW_BY_ID.get(one)?.end ?? 0);
  const byRun = [...groupBy(lesson.proof, (item) => item.run)].sort(latestFirst);
  const list = el("div");
  const more = drawInParts(list, byRun, 5, ([id, items], at) =>
    proofInRun(ROW_BY_ID.get(id), items, at < 5),
  );
  const all = el("a", { href: listLink({ lesson: lesson.id }) }, `List these ${NOUN}s`);
  const element = el(
    "div.page",
    el(
      "header",
      el(
        "h1",
        { tabindex: -1 },
        el("span.verdict.advice", "Lesson"),
        " ",
        withCode(lesson.summary),
      ),
      lessonFacts(lesson),
    ),
    el("p.note.clean", el("b", "Change. "), withCode(lesson.fix)),
    instruction &&
      el(
        "div.card.padded",
        el("p.label", "The line for CLAUDE.md"),
        el("pre", instruction),
        el(
          "p.muted",
          "To add it, run this in the project: ",
          commandToCopy(`pisama-cc insights --apply ${lesson.id}`),
        ),
      ),
    basis && el("p.muted", withCode(basis)),
    section("Proof", all, list, more),
  );
  return { element, title: lesson.summary };
}

/** The run is unpacked when its card is first opened. */
function proofInRun(row, items, isOpen) {
  const inside = el("div.inside");
  const draw = async () => {
    const run = row && (await loadRun(row.id));
    const located = items.map((item) => ({ ...item }));
    if (run) for (const item of located) locateProof(run, item);
    const link = row && el("p", el("a", { href: runLink(row) }, `Open the ${NOUN}`));
    fill(
      inside,
      proofList(located, () => run),
      link,
    );
  };
  const title = row ? row.title : `In ${NOUN}s that are not in this page`;
  const about = facts(row?.end && longDate(row.end), count(items.length, "record"));
  const summary = el("summary", el("div.grow", el("h3", title), about));
  return el(
    "details.card",
    { open: isOpen, ontoggle: () => inside.hasChildNodes() || draw() },
    summary,
    inside,
  );
}
