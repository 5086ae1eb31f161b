// A lane for each agent or node, with a mark for each step and a pin for each issue.

const FEW_LANES = 8;
const LANES_AT_FIRST = 200;
const MARK_ROOM = 4;
const MOST_NUDGES = 4;
const REACH = matchMedia("(pointer: coarse)").matches ? 16 : 5;
const PIN_ROOM = 21;
const TICK_ROOM = 96;
const NAME_END = 12;
/** In the order in which they keep their place where several steps fall on one spot. */
const MARKS = {
  error: "failed",
  refused: "refused",
  prompt: "prompt or brief",
  report: "report",
  delegate: "starts an agent",
  message: "message",
  write: "file write",
  node: "node ran",
  call: "call",
  reply: "reply",
  event: "event",
};
const MARK_ORDER = Object.keys(MARKS);

const percent = (share) => `${share * 100}%`;

function markOf(step) {
  if (hasFailed(step)) return "error";
  if (step.status === "refused") return "refused";
  if (["delegate", "message", "write"].includes(step.action)) return step.action;
  return { brief: "prompt", plan: "event" }[step.kind] ?? step.kind;
}

/** `highlight(lane, step)` shows what the transcript is at. Null where there is nothing to draw. */
function timelineSection(run) {
  const isDrawn = (step) =>
    step.moment !== undefined && (step.kind !== "plan" || step.issues.length > 0);
  const steps = run.steps.filter(isDrawn);
  if (!steps.some((step) => step.kind !== "plan")) return null;
  const scale = timeScale(run, steps);
  const pins = groupBy(
    run.issues.filter((issue) => issue.failure),
    (issue) => laneOfFailure(issue.failure),
  );
  const heard = groupBy(
    steps.filter((step) => step.kind === "message" && step.peer),
    (step) => step.peer,
  );
  const rows = lanesInOrder(run, pins).map(({ lane, depth }) => {
    // A teammate may be known by its messages alone.
    const isUnlogged = lane.steps.every((step) => step.derived);
    const messages = ((isUnlogged && heard.get(lane)) || []).filter(
      (step) => !lane.report || step !== lane.result,
    );
    const own = [...lane.steps.filter(isDrawn), ...messages];
    return {
      lane,
      depth,
      steps: own.sort((a, b) => a.moment - b.moment),
      pins: pins.get(lane) ?? [],
    };
  });
  let current = {};
  let drawnWidth = 0;

  const axis = el("div.track");
  const overlay = el("div.overlay", { "aria-hidden": "true" });
  const list = el("ol.lanes");
  const canvas = el(
    "div.canvas",
    el("div.axis", { "aria-hidden": "true" }, el("span.lane-name"), axis),
    overlay,
    list,
  );
  setStyle(canvas, { "--letters": extent(rows.map((row) => row.lane.name.length))[1] });
  const view = el("div.view", canvas);
  const more = drawInParts(list, rows, LANES_AT_FIRST, (row) => laneElement(run, row));
  more.addEventListener("click", draw);
  const zoom = el("input", { type: "range", min: 0, max: 7, step: 0.5, value: 0, oninput: rezoom });

  function rezoom() {
    const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
    canvas.style.width = percent(2 ** zoom.value);
    draw();
    view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
  }

  function draw() {
    const width = (drawnWidth = axis.clientWidth);
    if (!width) return;
    const tick = ({ share, label }) => el("span", { style: { left: percent(share) } }, label);
    fill(axis, scale.ticks(TICK_ROOM / width).map(tick));
    for (const row of rows) if (row.element) drawTrack(run, row, scale, width);
    highlight(current.lane, current.step);
  }

  function highlight(lane, step) {
    current = { lane, step };
    const isPicked = Boolean(lane?.parent) || (run.is_workflow && Boolean(lane));
    list.classList.toggle("picked", isPicked && rows.length > FEW_LANES);
    canvas.querySelector(".mark.current")?.classList.remove("current");
    for (const row of rows) {
      row.element?.classList.toggle("current", row.lane === lane && rows.length > 1);
      row.marks?.get(step)?.classList.add("current");
    }
    if (!drawnWidth) return;
    const involved = (each) => rows.length <= FEW_LANES || (isPicked && each.includes(lane));
    fill(overlay, scale.gaps.map(gapElement), crossings(run, steps, rows, scale, involved));
    const element = rows.find((row) => row.lane === lane)?.element;
    const top = element?.offsetTop - view.scrollTop;
    if (top < 0 || top > view.clientHeight - element?.offsetHeight)
      view.scrollTop += top - view.clientHeight / 2;
  }

  new ResizeObserver(() => axis.clientWidth !== drawnWidth && requestAnimationFrame(draw)).observe(
    view,
  );
  const card = el("div.card.timeline", view, more);
  const element = section("Timeline", el("label.muted", "Zoom ", zoom), card, legend(steps, scale));
  return { element, draw, highlight };
}

/** Word of a child's failure arrives in its parent's log, but the failure is the child's. */
function laneOfFailure({ step, is_result: isResult }) {
  const bringsWord = step.kind === "message" || (isResult && step.action === "delegate");
  return (bringsWord && step.peer) || step.lane;
}

/** Children under their parents. Among many, those with a pin come first. */
function lanesInOrder(run, pins) {
  const isShown = (lane) => !lane.internal || pins.has(lane);
  const children = groupBy(run.lanes, (lane) => lane.parent);
  const ordered = new Map();
  const waiting = [...(children.get(undefined) ?? [])].reverse().map((lane) => [lane, 0]);
  while (waiting.length) {
    const [lane, depth] = waiting.pop();
    ordered.set(lane, depth);
    for (const child of [...(children.get(lane) ?? [])].reverse()) waiting.push([child, depth + 1]);
  }
  for (const lane of run.lanes) if (!ordered.has(lane)) ordered.set(lane, 0); // Parents in a cycle.
  const rows = [...ordered]
    .filter(([lane]) => isShown(lane))
    .map(([lane, depth]) => ({ lane, depth }));
  if (rows.length <= FEW_LANES || run.is_workflow) return rows;
  const rank = (row) => (row === rows[0] ? 0 : 2 - Number(pins.has(row.lane)));
  return [...rows].sort((one, other) => rank(one) - rank(other));
}

/** A long name loses its middle, as names that start alike differ at the end. */
function laneElement(run, row) {
  const letters = [...row.lane.name];
  const [start, end] = [letters.slice(0, -NAME_END).join(""), letters.slice(-NAME_END).join("")];
  const attributes = {
    href: laneLink(run, row.lane),
    title: row.lane.name,
    "aria-label": row.lane.name,
  };
  attributes.style = { "--depth": Math.min(row.depth, 4) };
  const name = el("a.lane-name", attributes, el("span", start), el("span", end));
  row.track = el("div.track", { onclick: openNearestMark });
  row.element = el(`li.lane.${row.lane.outcome}`, { onkeydown: moveInLanes }, name, row.track);
  return row.element;
}

/** A mark is narrower than a finger. */
function openNearestMark(event) {
  if (event.target.matches(".mark, .pin")) return;
  const distance = (mark) => Math.abs(mark.getBoundingClientRect().left - event.clientX);
  const near = [...event.currentTarget.querySelectorAll(".mark")].filter(
    (mark) => distance(mark) < REACH,
  );
  if (!near.length) return;
  event.preventDefault();
  event.stopPropagation();
  near.sort((one, other) => distance(one) - distance(other))[0].click();
}

function moveInLanes(event) {
  const lane = event.currentTarget;
  const next = { ArrowUp: lane.previousElementSibling, ArrowDown: lane.nextElementSibling }[
    event.key
  ];
  if (!next) return moveByArrows(event, [...lane.querySelectorAll(".lane-name, .mark")]);
  event.preventDefault();
  next.querySelector(".lane-name").focus();
}

function drawTrack(run, row, scale, width) {
  const { lane, steps } = row;
  const ends = [...steps.map((step) => step.end), lane.result?.end];
  const reach = [steps[0]?.moment, lane.spawn?.moment, ...ends].map(scale.at).filter(Boolean);
  const [from, to] = extent(reach);
  const bar = { href: laneLink(run, lane), tabindex: -1, "aria-hidden": "true", title: lane.name };
  const life =
    !run.is_workflow &&
    from &&
    el("a.life", { ...bar, style: { left: percent(from), width: percent(to - from) } });
  row.marks = new Map();
  const marks = [...spots(steps, scale, width)]
    .sort(([a], [b]) => a - b)
    .map(([spot, group]) => {
      const mark = markElement(run, group, (spot * MARK_ROOM) / width, scale);
      for (const step of group) row.marks.set(step, mark);
      return mark;
    });
  const pins = pinElements(run, row.pins, scale, width, row.marks);
  setStyle(row.track, { "--pin-rows": pins.rows });
  fill(row.track, life, marks, pins.elements);
}

/** Steps by their spot on the lane. One that would cover another moves aside, if there is room. */
function spots(steps, scale, width) {
  const taken = new Map();
  const last = Math.floor(width / MARK_ROOM) - 1;
  for (const step of steps) {
    const own = Math.min(Math.round((scale.at(step.moment) * width) / MARK_ROOM), last);
    let spot = own;
    while (taken.has(spot) && spot < Math.min(own + MOST_NUDGES, last)) spot++;
    if (!taken.has(spot)) taken.set(spot, []);
    taken.get(spot).push(step);
  }
  return taken;
}

function markElement(run, group, share, scale) {
  const rank = (step) =>
    MARK_ORDER.indexOf(markOf(step)) - (step.issues.length ? MARK_ORDER.length : 0);
  const step = group.reduce((best, each) => (rank(each) < rank(best) ? each : best));
  const others = group.length > 1 && `and ${count(group.length - 1, "more step")} here`;
  const words = [
    step.time && clock(step.time),
    stepTitle(step),
    step.status,
    stepSubject(run, step).slice(0, 90),
    others,
  ];
  const label = words.filter(Boolean).join(" · ");
  const style = { left: percent(share) };
  if (step.kind === "node") style.width = percent(Math.max(scale.at(step.end) - share, 0));
  const mark = el(`a.mark.${markOf(step)}`, {
    href: stepLink(run, step),
    tabindex: -1,
    title: label,
    "aria-label": label,
    style,
  });
  return Object.assign(mark, { share });
}

/** Pins stand above the marks, and above each other where they would touch. */
function pinElements(run, issues, scale, width, marks) {
  const place = ({ failure: { step, is_result: isResult } }) => {
    const isLater =
      isResult &&
      step.kind !== "node" &&
      (scale.at(step.end) - scale.at(step.moment)) * width > PIN_ROOM;
    return isLater ? scale.at(step.end) : (marks.get(step)?.share ?? scale.at(step.moment) ?? EDGE);
  };
  const rightEnds = [];
  const elements = [...issues]
    .sort((a, b) => place(a) - place(b))
    .map((issue) => {
      const x = place(issue) * width;
      const free = rightEnds.findIndex((end) => end <= x);
      const level = free < 0 ? rightEnds.length : free;
      rightEnds[level] = x + PIN_ROOM;
      const element = pin(run, issue);
      setStyle(element, { left: percent(place(issue)), "--row": level });
      return element;
    });
  return { elements, rows: rightEnds.length };
}

function gapElement({ stride, share, width }) {
  const style = { left: percent(share), width: percent(width) };
  return el("div.gap", { style }, el("span", duration(stride)));
}

/** The lines from lane to lane: a start, a result or a message. */
function crossings(run, steps, rows, scale, isWanted) {
  const trackOf = new Map(rows.map((row) => [row.lane, row.track]));
  const line = (kind, moment, ...lanes) => {
    const tracks = lanes.map((lane) => trackOf.get(lane));
    if (!isWanted(lanes) || !tracks.every(Boolean) || !scale.at(moment)) return null;
    const [top, bottom] = extent(tracks.map((track) => track.offsetTop + track.offsetHeight));
    const style = { left: percent(scale.at(moment)), top: `${top}px`, height: `${bottom - top}px` };
    return el(`div.crossing.${kind}`, { style });
  };
  const messages = steps.filter(
    (step) => step.peer && (step.action === "message" || step.name === "message"),
  );
  return [
    run.lanes.map(
      (lane) => lane.spawn && line("delegate", lane.spawn.moment, lane.spawn.lane, lane),
    ),
    run.lanes.map((lane) => lane.result && line("report", lane.result.end, lane, lane.result.lane)),
    messages.map((step) => line("message", step.moment, step.lane, step.peer)),
  ];
}

function legend(steps, scale) {
  const present = new Set(steps.map(markOf));
  const keys = MARK_ORDER.filter((kind) => present.has(kind)).map((kind) =>
    el("li", el(`i.key.${kind}`), MARKS[kind]),
  );
  const gap = scale.gaps.length > 0 && el("li", el("i.key.gap"), "no records, folded");
  return el("ul.legend", keys, gap, el("li.keys", "Arrow keys move along a lane"));
}
