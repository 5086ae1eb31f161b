// Words and numbers. Times are UTC, so that a link means the same to everyone.

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const HALF_A_CENT = 0.005;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const WHOLE = new Intl.NumberFormat("en");
const CENTS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

const figure = (number) => WHOLE.format(number);
const compact = (number) => COMPACT.format(number).replace("K", "k");
const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const isoDay = (time) => new Date(time).toISOString().slice(0, 10);
const clock = (time) => new Date(time).toISOString().slice(11, 19);
const firstLine = (text) => text.trimStart().slice(0, 300).split("\n", 1)[0];

function dollars(usd, isComplete = true) {
  if (usd >= HALF_A_CENT) return `${isComplete ? "" : "at least "}${CENTS.format(usd)}`;
  if (!isComplete) return "cost unknown";
  return usd ? "< $0.01" : "";
}

function shortDate(time) {
  const date = new Date(time);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
}

function longDate(time) {
  return `${shortDate(time)} ${new Date(time).getUTCFullYear()}`;
}

function period(start, end) {
  if (!start) return "";
  return isoDay(start) === isoDay(end) ? longDate(start) : `${longDate(start)} to ${longDate(end)}`;
}

function duration(milliseconds) {
  for (const [size, unit] of [
    [DAY, "d"],
    [HOUR, "h"],
    [MINUTE, "min"],
  ]) {
    if (milliseconds >= size * 1.5) return `${Math.round(milliseconds / size)} ${unit}`;
  }
  if (milliseconds >= 10 * SECOND) return `${Math.round(milliseconds / SECOND)} s`;
  return milliseconds >= SECOND
    ? `${Number((milliseconds / SECOND).toFixed(1))} s`
    : `${Math.round(milliseconds)} ms`;
}

function shellWord(text) {
  const word = text.startsWith("-") ? `./${text}` : text;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The least and the greatest. `Math.min(...numbers)` fails on very many. */
function extent(numbers) {
  const widen = ([least, most], number) => [Math.min(least, number), Math.max(most, number)];
  return numbers.length ? numbers.reduce(widen, [Infinity, -Infinity]) : [];
}
