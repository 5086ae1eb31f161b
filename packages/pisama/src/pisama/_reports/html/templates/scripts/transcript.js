// The pane in which the steps of one agent, or of all, are read.

const STEPS_A_PAGE = 80;
const STEPS_BEFORE_TARGET = 20;
const FEW_STEPS = 12;
const STEP_FILTERS = {
  "": ["Everything", () => true],
  talk: ["Conversation", (step) => isSpoken(step) || step.action === "delegate"],
  errors: ["Errors", (step) => step.status === "failed" || step.status === "refused"],
  edits: ["Edits", (step) => step.action === "write"],
  commands: ["Commands", (step) => step.action === "run"],
};

/** `show(lane, target, params)` draws it. Without a lane it holds the steps of all. */
function transcriptPane(run) {
  let shown = {};
  let opensAll = false;
  const threadLink = (lane, params) =>
    href(["session", run.id, ...(lane ? ["agent", lane.id] : ["steps"])], params);
  const narrowed = (changes) =>
    threadLink(shown.lane, { find: shown.find, only: shown.only, ...changes });

  const noun = run.is_workflow ? "node" : "agent";
  const lanes = [
    ["", `All ${noun}s, in order`],
    ...run.lanes.map((lane, at) => [String(at), lane.name]),
  ];
  const picker = choice(capital(noun), lanes, (at) => go(threadLink(run.lanes[at])));
  const filters = Object.entries(STEP_FILTERS).map(([value, [label]]) => [value, label]);
  const filter = choice("Kind of step", filters, (only) => go(narrowed({ only })));
  const finder = el("input", {
    type: "search",
    placeholder: "Find in steps",
    "aria-label": "Find in steps",
    oninput: () => goWhileTyping(narrowed({ find: finder.value }), Boolean(shown.find)),
  });
  const opener = button("Expand all", () => {
    opensAll = !opensAll;
    opener.textContent = opensAll ? "Collapse all" : "Expand all";
    for (const details of body.querySelectorAll("details")) details.open = opensAll;
  });
  const about = el("div.about", { "aria-live": "polite" });
  const body = el("div.steps", { tabindex: -1, onkeydown: moveAmongSteps });
  const tools = el("div.tools", run.lanes.length > 1 && picker, finder, filter, opener);
  const element = el(
    "section.transcript",
    { "aria-label": "Transcript" },
    el("div.top", tools, about),
    body,
  );

  function show(lane, target, { find = "", only = "" }) {
    if (!Object.hasOwn(STEP_FILTERS, only)) only = "";
    shown = { lane, find, only };
    picker.value = lane ? String(run.lanes.indexOf(lane)) : "";
    filter.value = only;
    if (finder.value !== find) finder.value = find;
    const all = lane ? lane.steps : stepsInOrder(run);
    const steps = all.filter((step) => STEP_FILTERS[only][1](step) && holds(step, find));
    const number = steps.length < all.length ? `${figure(steps.length)} of ` : "";
    fill(about, facts(number + count(all.length, "step"), lane ? laneFacts(run, lane) : []));
    const draw = (step) => {
      const isOpen = opensAll || step === target || all.length <= FEW_STEPS || Boolean(find);
      return stepElement(run, step, { isOpen, namesLane: !lane && !run.is_workflow });
    };
    fill(body, threadNotes(run, lane, all, steps), pagedSteps(run, steps, target, draw));
    body.scrollTop = 0;
    const chosen = [...body.querySelectorAll(".step")].find(
      (each) => each.dataset.step === target?.id,
    );
    chosen?.setAttribute("aria-current", "step");
    return chosen;
  }

  function reveal(chosen) {
    if (NARROW.matches)
      return chosen.scrollIntoView({
        block: chosen.offsetHeight < innerHeight / 2 ? "center" : "start",
      });
    body.scrollTop = chosen.offsetTop - body.clientHeight / 4;
  }

  return { element, body, show, reveal };
}

function stepsInOrder(run) {
  const steps = run.steps.filter((step) => !step.derived);
  const hasRun = steps.some((step) => step.kind !== "plan");
  if (run.isReadTogether)
    return steps.filter((step) => !hasRun || step.kind !== "plan" || step.issues.length);
  return steps.sort((one, other) => one.moment - other.moment);
}

function holds(step, wanted) {
  if (!wanted) return true;
  step.searched ??= [step.name ?? "", ...textsOf(step)].join("\n").toLowerCase();
  return step.searched.includes(wanted.toLowerCase());
}

function laneFacts(run, lane) {
  const link = (step, label) => step && el("a", { href: stepLink(run, step) }, label);
  return [
    lane.role !== lane.name && lane.role,
    outcomeOf(run, lane),
    lane.cost,
    link(lane.spawn, `Started by ${lane.parent?.name}`),
    link(lane.brief, "Brief"),
    link(lane.report, "Report"),
    link(lane.result, `Result in ${lane.parent?.name}`),
    !lane.report && lane.steps.length > FEW_STEPS && link(lane.steps.at(-1), "Last step"),
  ];
}

function threadNotes(run, lane, all, steps) {
  const note = (text) => el("p.note.advice", text);
  const leftOut = all.filter((step) => !step.parts).length;
  const isFiltered = steps.length < all.length;
  const isUnlogged = lane?.parent && all.every((step) => step.derived);
  return [
    isUnlogged && note("The log does not hold this agent's own steps, only what its parent saw."),
    !isUnlogged &&
      !steps.length &&
      note(isFiltered ? "No step matches." : "The log holds no steps."),
    isFiltered &&
      leftOut > 0 &&
      note(`The text of ${count(leftOut, "step")} is not in this page, and was not searched.`),
  ];
}

/** The steps round the target, with buttons for those before and after. */
function pagedSteps(run, steps, target, draw) {
  const items = withGapsJoined(steps);
  const at = items.findIndex((item) => item.includes(target));
  let start = at < STEPS_A_PAGE / 2 ? 0 : at - STEPS_BEFORE_TARGET;
  let end = start;
  const list = el("ol");
  const elements = (from, to) =>
    items.slice(from, to).flatMap((item, offset) => {
      const step = item[0].parts ? draw(item[0]) : leftOutElement(run, item, target);
      const pause = pauseBetween(items[from + offset - 1]?.at(-1), item[0]);
      return pause ? [pause, step] : [step];
    });
  const earlier = button("", () => {
    const first = list.querySelector(".step");
    list.prepend(...elements(Math.max(start - STEPS_A_PAGE, 0), start));
    start = Math.max(start - STEPS_A_PAGE, 0);
    relabel();
    first.focus();
  });
  const later = button("", () => addLater()[0].focus({ preventScroll: true }));
  const nearEnd = new IntersectionObserver(([entry]) => entry.isIntersecting && addLater());

  function addLater() {
    const added = elements(end, end + STEPS_A_PAGE);
    list.append(...added);
    end = Math.min(end + STEPS_A_PAGE, items.length);
    relabel();
    return added.filter((each) => each.matches(".step"));
  }

  function relabel() {
    earlier.textContent = `Show earlier steps (${figure(start)})`;
    later.textContent = `Show later steps (${figure(items.length - end)})`;
    earlier.hidden = start === 0;
    later.hidden = end === items.length;
  }

  for (const each of [earlier, later]) each.classList.add("more");
  addLater();
  // On a narrow screen the document scrolls, and its footer has to stay within reach.
  if (!NARROW.matches) nearEnd.observe(later);
  return [earlier, list, later];
}

/** Each step in a list of its own, but neighbours without a text in one. */
function withGapsJoined(steps) {
  const items = [];
  for (const step of steps) {
    if (!step.parts && items.length && !items.at(-1)[0].parts) items.at(-1).push(step);
    else items.push([step]);
  }
  return items;
}

function pauseBetween(before, step) {
  const pause = step.time - (before?.time + before?.took);
  if (!(pause > IDLE)) return null;
  const day = isoDay(step.time) === isoDay(before.time) ? "" : `, on ${longDate(step.time)}`;
  return el("li.pause", `${duration(pause)} later${day}`);
}

function moveAmongSteps(event) {
  const move = { j: 1, k: -1 }[event.key];
  if (!move || event.ctrlKey || event.metaKey || event.altKey) return;
  const steps = [...event.currentTarget.querySelectorAll(".step")];
  const next = steps[steps.indexOf(event.target.closest(".step")) + move];
  (next?.querySelector("summary") ?? next)?.focus();
}
