// Spend over time. Where the logs give no cost, the number of runs stands in.

const WEEK = 7 * DAY;
const MOST_BARS = 75;

function spendSection(rows, project) {
  const spent = rows.flatMap((row) => Object.entries(row.spend));
  const isPriced = spent.length > 0;
  const entries = isPriced
    ? spent
    : rows.filter((row) => row.end).map((row) => [isoDay(row.end), 1]);
  const amounts = entries.map(([day, amount]) => ({ time: Date.parse(day), amount }));
  const [first, last] = extent(amounts.map(({ time }) => time));
  if (!(last > first)) return null;
  const [unit, startOf] = calendarUnit(last - first);
  const byStart = groupBy(amounts, ({ time }) => startOf(time));
  const days = Array.from(
    { length: (last - first) / DAY + 1 },
    (_, number) => first + number * DAY,
  );
  const bars = [...groupBy(days, startOf)].map(([start, own]) => ({
    from: own[0],
    to: own.at(-1),
    total: sum(byStart.get(start) ?? [], ({ amount }) => amount),
  }));
  const [, highest] = extent(bars.map((bar) => bar.total));
  const worded = (amount) => (isPriced ? dollars(amount) : count(amount, NOUN));

  const barElement = ({ from, to, total }, at) => {
    if (!total) return el("span");
    const label = `${period(from, to)}: ${worded(total)}`;
    const link = listLink({
      project,
      from: isoDay(from),
      to: isoDay(to),
      sort: isPriced && "-cost",
    });
    const attributes = { href: link, title: label, "aria-label": label, tabindex: at ? -1 : 0 };
    return el("a", attributes, el("i", { style: { height: percent(total / highest) } }));
  };
  const onkeydown = (event) => moveByArrows(event, [...event.currentTarget.querySelectorAll("a")]);
  const labels = [bars[0].from, bars[Math.floor(bars.length / 2)].from, last];
  const chart = el(
    "div.card.chart",
    el("p.muted.peak", worded(highest)),
    el("div.bars", { onkeydown }, bars.map(barElement)),
    el(
      "p.muted.dates",
      [...new Set(labels)].map((time) => el("span", longDate(time))),
    ),
  );
  const isPartial = isPriced && rows.some((row) => !row.complete);
  const aside = isPartial && el("span.muted", "at least: some logs lack steps or prices");
  return section(`${isPriced ? "Spend" : `${capital(NOUN)}s`} by ${unit}`, aside, chart);
}

/** The name of the unit that gives few enough bars, and the start of the one in which a day lies. */
function calendarUnit(length) {
  const sinceMonday = (time) => ((new Date(time).getUTCDay() + 6) % 7) * DAY;
  if (length < MOST_BARS * DAY) return ["day", (time) => time];
  if (length < MOST_BARS * WEEK) return ["week", (time) => time - sinceMonday(time)];
  if (length < MOST_BARS * 30 * DAY) return ["month", (time) => isoDay(time).slice(0, 7)];
  return ["year", (time) => isoDay(time).slice(0, 4)];
}
