// The issues of a run.

const OUTCOMES = {
  open: "not resolved in the log",
  recovered: "the run recovered",
};

/** Loads the other runs that issues cite, as when two sessions were in each other's way. */
async function locateProofElsewhere(run) {
  const others = new Map();
  for (const item of run.issues.flatMap((issue) => issue.proof)) {
    if (!item.run || item.run === run.id) continue;
    const other = await loadRun(item.run);
    if (!item.step) locateProof(other, item);
    others.set(item, other);
  }
  return (item) => others.get(item) ?? run;
}

function issuesSection(run, runOf) {
  const notes = [
    run.silenced > 0 && el("p.muted", `${count(run.silenced, "issue")} silenced.`),
    run.elsewhere.map(reportedElsewhere),
  ];
  if (!run.issues.length) return notes;
  const title = run.issues[0].level === "advice" ? "Advice" : "Issues";
  return section(
    title,
    null,
    run.issues.map((issue) => issueCard(run, issue, runOf)),
    notes,
  );
}

function reportedElsewhere({ type, id, file }) {
  const place = el("code", file);
  const link = ROWS_BY_ISSUE.has(id) ? el("a", { href: href(["issue", id]) }, place) : place;
  const words = [" lies in a history that this run shares with ", link, ", and is reported there."];
  return el("p.muted", "An issue of ", el("code", type), words);
}

function wasteText({ tokens, usd, complete }) {
  const cost = dollars(usd, complete);
  return `${compact(tokens)} tokens${cost && ` (${cost})`}`;
}

/** The proof is drawn when the card is first opened. */
function issueCard(run, issue, runOf) {
  const about = facts(
    el("b", capital(issue.level)),
    el("code", issue.type),
    OUTCOMES[issue.outcome],
    issue.wasted && `wasted ${wasteText(issue.wasted)}`,
  );
  const number = el(`span.pin.${issue.level}`, String(issue.number));
  const summary = el("summary", number, el("div.grow", el("h3", withCode(issue.summary)), about));
  const inside = el("div.inside");
  const draw = () => inside.hasChildNodes() || fill(inside, issueBody(run, issue, runOf));
  const card = el(`details.card.issue.${issue.level}`, { ontoggle: draw }, summary, inside);
  issue.open = () => {
    card.open = true;
    draw();
    return card;
  };
  if (issue.number === 1) issue.open();
  return card;
}

function issueBody(run, issue, runOf) {
  const link = issueLink(run, issue);
  return [
    proofList(issue.proof, runOf, issue.failure),
    issue.fix && el("p.note.clean", el("b", "Fix. "), withCode(issue.fix)),
    facts(
      [
        el(
          "span",
          el("a", { href: link }, "Link to this issue"),
          " ",
          copyButton("Copy link", new URL(link, location).href),
        ),
      ],
      el("span", "To accept it: ", el("code", `--ignore ${issue.id}`)),
      `severity ${issue.severity}, confidence ${issue.confidence.toFixed(2)}`,
    ),
  ];
}
