// The records that prove an issue or a lesson, in the order in which they happened.

const PROOF_LINES = 10;
const PROOF_LENGTH = 900;

/** `runOf(item)` gives the loaded run in which an item lies. */
function proofList(items, runOf, failure) {
  const ordered = inTimeOrder(items);
  const days = new Set(ordered.filter((item) => item.time).map((item) => isoDay(item.time)));
  const list = el("ol.proof");
  const more = drawInParts(list, ordered, 12, (item) => {
    const run = runOf(item);
    const step = item.step;
    const when =
      item.time && `${days.size > 1 ? `${shortDate(item.time)} ` : ""}${clock(item.time)}`;
    const description = withCode(capital(item.description));
    const head = el(
      "div.claim",
      when && el("time.when", { datetime: new Date(item.time).toISOString() }, when),
      step ? el("a", { href: stepLink(run, step) }, description) : el("span", description),
      step &&
        run.lanes.length > 1 &&
        !item.description.includes(step.lane.name) &&
        el("span.chip", step.lane.name),
      el("code.place", { title: item.file }, placeName(item.file, item.line, item.record)),
    );
    const text = proofText(run, item);
    return el(`li.${item === failure ? "crux" : ""}`, head, text && el("pre", text));
  });
  return [list, more];
}

/** Items without a moment, such as a count over the whole run, come last. */
function inTimeOrder(items) {
  const isTimed = items.some((item) => item.time);
  const moment = (item) => (isTimed ? item.time : item.step?.moment) ?? Number.MAX_VALUE;
  const place = (item) =>
    (item.record ?? item.line ?? item.step?.position ?? 0) + (item.is_result ? 0.5 : 0);
  return [...items].sort((one, other) => moment(one) - moment(other) || place(one) - place(other));
}

/** An excerpt is one line. Its step has the text as it was written. */
function proofText(run, item) {
  const step = item.step;
  if (!step?.parts) return item.excerpt;
  if (!item.quotes_all) return opening(withItsLines(item.excerpt, step));
  if (item.is_result || step.kind === "node")
    return opening(textOf(step, "error", "output", "report", "text"));
  if (textOf(step, "path")) {
    const changed = diffLines(textOf(step, "removed"), textOf(step, "added")).filter(
      ([sign]) => sign !== " ",
    );
    const call = `${step.name} ${inFolder(run, textOf(step, "path"))}`;
    return opening([call, ...changed.map((line) => line.join(" "))].join("\n"));
  }
  return opening(textOf(step, "command", "text", "brief", "report", "arguments", "error"));
}

function withItsLines(excerpt, step) {
  const isCut = excerpt.endsWith("…");
  const quoted = excerpt.replace(`${step.name}: `, "").replace(/…$/, "").trim();
  if (!quoted) return excerpt;
  const words = quoted.split(" ").map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(words.join("\\s+"));
  for (const text of textsOf(step)) {
    const found = pattern.exec(text);
    if (found) return isCut ? text.slice(found.index) : found[0];
  }
  return excerpt;
}

function opening(text) {
  const whole = text.trim();
  const start = whole.slice(0, PROOF_LENGTH).split("\n", PROOF_LINES).join("\n");
  return start.length < whole.length ? `${start} …` : start;
}
