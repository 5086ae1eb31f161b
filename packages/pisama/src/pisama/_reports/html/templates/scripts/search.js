// Which runs the parameters of the list ask for.

const isSerious = (finding) => finding.level !== "advice";

const LEVELS = {
  issues: ["Failure or warning", isSerious],
  failure: ["Failure", (finding) => finding.level === "failure"],
  warning: ["Warning", (finding) => finding.level === "warning"],
  advice: ["Advice", (finding) => finding.level === "advice"],
};
const STATES = { clean: "Nothing found", unjudged: "Nothing to judge", error: "Not analysed" };

function searchedText(row) {
  const found = row.findings.flatMap(({ id, type, summary }) => [
    id,
    type,
    type.replaceAll("_", " "),
    summary,
  ]);
  const day = row.start && isoDay(row.start);
  row.searched = [row.title, row.project, row.id, row.file, row.keywords, row.error, day, ...found]
    .join("\n")
    .toLowerCase();
  return row.searched;
}

/** A kind and a level have to meet in one finding. */
function fitsFinding(finding, { kind, level }) {
  if (kind && finding.type !== kind) return false;
  return !Object.hasOwn(LEVELS, level) || LEVELS[level][1](finding);
}

function matchingRows(params) {
  const { q = "", project, kind, level, from, to, cost, lesson } = params;
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  const taught =
    lesson && new Set(LESSONS.find(({ id }) => id === lesson)?.proof.map((item) => item.run));
  const [since, until] = [Date.parse(from), Date.parse(to) + DAY];
  const conditions = [
    project && ((row) => row.project === project),
    taught && ((row) => taught.has(row.id)),
    Object.hasOwn(STATES, level) && ((row) => row.level === level),
    (kind || Object.hasOwn(LEVELS, level)) &&
      ((row) => row.findings.some((each) => fitsFinding(each, params))),
    since && ((row) => row.end >= since),
    until && ((row) => row.start && row.start < until),
    Number(cost) && ((row) => row.usd >= Number(cost)),
    ...words.map((word) => (row) => (row.searched ?? searchedText(row)).includes(word)),
  ].filter(Boolean);
  return ROWS.filter((row) => conditions.every((isMet) => isMet(row)));
}
