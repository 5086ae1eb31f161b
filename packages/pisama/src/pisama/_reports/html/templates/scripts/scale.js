// Where a moment lies on the timeline. Each long silence gets the same narrow width.

const IDLE = 5 * MINUTE;
const EDGE = 0.028;

/** Gives each step a `moment` and an `end`: times or, in a log without useful ones, places. */
function placeSteps(run) {
  const logged = run.steps.filter((step) => !step.derived && step.kind !== "plan");
  const times = logged.map((step) => step.time).filter(Boolean);
  // A clock that counts whole seconds may give all nodes of a run the same time.
  const tellsApart = new Set(times).size * 4 > times.length;
  run.isTimed = times.length * 2 > logged.length && tellsApart;
  const place = ["record", "line"].find((key) => logged.every((step) => step[key] && !step.source));
  let latest = run.origin;
  for (const step of run.steps) {
    if (run.isTimed) step.moment = latest = step.time ?? latest;
    else step.moment = step[place] ?? step.position + 1;
    step.end = step.moment + (run.isTimed ? step.took : 0);
  }
  run.ordinal = place === "line" ? "line" : "step";
  for (const lane of run.lanes) {
    if (lane.brief?.derived)
      lane.brief.moment = lane.brief.end = (lane.spawn ?? lane.steps[1])?.moment;
    if (lane.report?.derived)
      lane.report.moment = lane.report.end = (lane.result ?? lane.steps.at(-2))?.end;
  }
}

function timeScale(run, steps) {
  const moments = [...new Set(steps.flatMap((step) => [step.moment, step.end]))].sort(
    (a, b) => a - b,
  );
  const strides = moments.slice(1).map((moment, at) => moment - moments[at]);
  const isIdle = (stride) => run.isTimed && stride > IDLE;
  const active = sum(strides, (stride) => (isIdle(stride) ? 0 : stride)) || 1;
  const folded = active * Math.min(0.05, 0.3 / strides.filter(isIdle).length);
  const offsets = [0];
  for (const stride of strides) offsets.push(offsets.at(-1) + (isIdle(stride) ? folded : stride));
  const shares = offsets.map((offset) => EDGE + ((1 - 2 * EDGE) * offset) / (offsets.at(-1) || 1));
  const shareAt = new Map(moments.map((moment, at) => [moment, shares[at]]));
  const length = moments.at(-1) - moments[0];

  function label(moment) {
    if (!run.isTimed) return `${run.ordinal} ${moment}`;
    if (length < 10 * SECOND) return `${figure(moment - moments[0])} ms`;
    return length > 12 * HOUR ? `${shortDate(moment)} ${clock(moment).slice(0, 5)}` : clock(moment);
  }

  /** Labels at moments of the log, at least `apart` from each other. */
  function ticks(apart) {
    const found = [];
    shares.forEach((share, at) => {
      const isFree = !found.length || share >= found.at(-1).share + apart;
      if (isFree && share < 1 - apart * 0.8) found.push({ share, label: label(moments[at]) });
    });
    return found;
  }

  const gaps = strides
    .map((stride, at) => ({ stride, share: shares[at], width: shares[at + 1] - shares[at] }))
    .filter(({ stride }) => isIdle(stride));
  return { at: (moment) => shareAt.get(moment), ticks, gaps };
}
