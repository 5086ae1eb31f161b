// The little Markdown that agents write. Lines are kept, and a link stays the text that it is.

const FENCE = /^\s*(?:`{3,}|~{3,})[\w+#.-]*\s*$/;
const HEADING = /^#{1,6} +(.*)/;
const TABLE_ROW = /^\s*\|.*\|\s*$/;
const TABLE_RULE = /^[\s|:-]+$/;

/** Sets what stands in backticks as code. */
function withCode(text) {
  return text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? el("code", piece) : piece));
}

function inline(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((piece, at) => {
    if (at % 2 === 0) return piece;
    if (piece.startsWith("`")) return el("code", piece.slice(1, -1));
    return el("strong", withCode(piece.slice(2, -2)));
  });
}

function prose(text) {
  const lines = text.split("\n");
  const blocks = [];
  let at = 0;
  const takeWhile = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  };
  const startsTable = () => TABLE_ROW.test(lines[at]) && TABLE_RULE.test(lines[at + 1] ?? "");
  const isPlain = (line) =>
    line.trim() && !FENCE.test(line) && !HEADING.test(line) && !startsTable();
  while (at < lines.length) {
    if (FENCE.test(lines[at])) {
      at++;
      blocks.push(el("pre", takeWhile((line) => !FENCE.test(line)).join("\n")));
      at++;
    } else if (HEADING.test(lines[at])) {
      blocks.push(el("p.subhead", inline(lines[at++].match(HEADING)[1])));
    } else if (startsTable()) {
      blocks.push(proseTable(takeWhile((line) => TABLE_ROW.test(line))));
    } else if (lines[at].trim()) {
      blocks.push(el("p", inline(takeWhile(isPlain).join("\n"))));
    } else {
      at++;
    }
  }
  return el("div.prose", blocks);
}

function proseTable([head, , ...body]) {
  const row = (line, tag) => {
    const cells = line
      .trim()
      .slice(1, -1)
      .split(/(?<!\\)\|/);
    return el(
      "tr",
      cells.map((cell) => el(tag, inline(cell.trim()))),
    );
  };
  const table = el(
    "table",
    el("thead", row(head, "th")),
    el(
      "tbody",
      body.map((line) => row(line, "td")),
    ),
  );
  return el("div.scroll", table);
}
