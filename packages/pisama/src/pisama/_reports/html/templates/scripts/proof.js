// The records that prove an issue or a lesson, in the order in which they happened.

const ROOM = {
  command: { lines: 30, length: 2400 },
  prose: { lines: 4, length: 260 },
  other: { lines: 6, length: 500 },
};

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
      step && needsItsAgent(item) && el("span.chip", step.lane.name),
      el("code.place", { title: item.file }, placeName(item.file, item.line, item.record)),
    );
    const text = proofText(run, item);
    return el(`li.${item === failure ? "crux" : ""}`, head, text && el("pre", text));
  });
  return [list, more];
}

/** The main agent goes without saying, and so does one that the description names. */
function needsItsAgent({ step, description }) {
  return step.lane.id !== "main" && !description.includes(step.lane.name);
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
  const text = item.quotes_all ? citedText(run, item) : withItsLines(item.excerpt, step);
  const isProse = isSpoken(step) || step.action === "delegate";
  const isCommand = step.action === "run" && !item.is_result;
  return opening(text, isCommand ? ROOM.command : isProse ? ROOM.prose : ROOM.other);
}

function citedText(run, { step, is_result: isResult }) {
  if (isResult || step.kind === "node") return textOf(step, "error", "output", "report", "text");
  if (!textOf(step, "path"))
    return textOf(step, "command", "text", "brief", "report", "arguments", "error");
  const edit = diffLines(textOf(step, "removed"), textOf(step, "added"));
  const changed = edit.filter(([sign]) => sign !== " ").map((line) => line.join(" "));
  return [`${step.name} ${inFolder(run, textOf(step, "path"))}`, ...changed].join("\n");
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

function opening(text, { lines, length }) {
  const whole = text.trim();
  const start = whole.slice(0, length).split("\n", lines).join("\n");
  return start.length < whole.length ? `${start} …` : start;
}
