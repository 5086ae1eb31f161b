// Tables. A column has a `title`, a `cell(item)` and, if it sorts, a `key(item)`.

function tableHead(columns, order, onsort) {
  const header = (column) => {
    const direction = order?.isDescending ? "descending" : "ascending";
    const attributes = { scope: "col", "aria-sort": order?.column === column && direction };
    const title = column.key && onsort ? button(column.title, () => onsort(column)) : column.title;
    return el(`th.${column.style ?? ""}`, attributes, title);
  };
  return el("thead", el("tr", columns.map(header)));
}

function tableRow(columns, item) {
  const cell = (column) =>
    el(`td.${column.style ?? ""}`, { "data-title": column.title }, column.cell(item));
  return el("tr", columns.map(cell));
}

/** A second click turns the order round. Figures start with the largest. */
function nextOrder(order, column) {
  const isDescending = order?.column === column ? !order.isDescending : !column.isAlphabetical;
  return { column, isDescending };
}

function sorted(items, order) {
  if (!order) return items;
  const keyed = items.map((item) => [order.column.key(item), item]);
  const sign = order.isDescending ? -1 : 1;
  keyed.sort(([one], [other]) => sign * (Number(one > other) - Number(one < other)));
  return keyed.map(([, item]) => item);
}

function focusSortedColumn(container) {
  container.querySelector("[aria-sort] button")?.focus();
}

/** A table that sorts itself, and shows its first `size` rows until more are asked for. */
function table(columns, items, { size = 12, sortBy, foot } = {}) {
  const card = el("div.card");
  const draw = (order) => {
    const body = el("tbody");
    const more = drawInParts(body, sorted(items, order), size, (item) => tableRow(columns, item));
    const head = tableHead(columns, order, (column) => {
      draw(nextOrder(order, column));
      focusSortedColumn(card);
    });
    const total = foot && el("tfoot", tableRow(columns, foot));
    fill(card, el("div.scroll", el("table.grid", head, body, total)), more);
  };
  draw(sortBy && nextOrder(undefined, sortBy));
  return card;
}
