// An edit, line by line.

const MOST_PAIRS_COMPARED = 250_000;
const SIGNS = { "+": "ins", "-": "del" };

/** Pairs of a sign (`+`, `-` or a space) and a line, by the longest common subsequence. */
function diffLines(before, after) {
  const [old, fresh] = [before, after].map((text) =>
    text ? text.replace(/\n$/, "").split("\n") : [],
  );
  const lines = [];
  let [i, j] = [0, 0];
  if (old.length * fresh.length <= MOST_PAIRS_COMPARED) {
    const common = commonLengths(old, fresh);
    while (i < old.length && j < fresh.length) {
      if (old[i] === fresh[j]) {
        lines.push([" ", old[i++]]);
        j++;
      } else if (common[i + 1][j] >= common[i][j + 1]) {
        lines.push(["-", old[i++]]);
      } else {
        lines.push(["+", fresh[j++]]);
      }
    }
  }
  const signed = (sign) => (line) => [sign, line];
  return [...lines, ...old.slice(i).map(signed("-")), ...fresh.slice(j).map(signed("+"))];
}

/** At `[i][j]`, how many lines `old` from `i` on and `fresh` from `j` on have in common. */
function commonLengths(old, fresh) {
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      const without = Math.max(common[i + 1][j], common[i][j + 1]);
      common[i][j] = old[i] === fresh[j] ? common[i + 1][j + 1] + 1 : without;
    }
  }
  return common;
}

/** The lines of a patch that an agent wrote itself. */
function patchLines(patch) {
  return patch
    .split("\n")
    .map((line) => (/^[-+ ]/.test(line) ? [line[0], line.slice(1)] : [" ", line]));
}

function diffBlock(lines) {
  return el(
    "pre.diff",
    lines.map(([sign, line]) => el(SIGNS[sign] ?? "span", `${sign} ${line}`)),
  );
}
