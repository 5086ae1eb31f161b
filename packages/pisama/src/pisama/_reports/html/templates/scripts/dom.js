// Makes elements. A string always becomes text, and never markup.

const NARROW = matchMedia("(max-width: 1099px)");
const PHONE = matchMedia("(max-width: 700px)");

/** `el("a.chip", {href}, "text")`. The attributes are optional; children may be nested or empty. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "style") setStyle(element, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
}

function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/** `options` holds pairs of a value and its label. */
function choice(label, options, onchange) {
  const attributes = { "aria-label": label, onchange: (event) => onchange(event.target.value) };
  return el(
    "select",
    attributes,
    options.map(([value, text]) => el("option", { value }, text)),
  );
}

function section(title, aside, ...children) {
  const heading = el("div.heading", el("h2", title), aside);
  return el("section", { "aria-label": title }, heading, children);
}

function facts(...items) {
  return el(
    "ul.facts",
    items.flat().map((item) => item && el("li", item)),
  );
}

function badge(level, text) {
  return el(`span.badge.${level}`, text);
}

function copyButton(label, text) {
  const copy = async ({ target }) => {
    const copied = navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = (await copied) ? "Copied" : "The browser refused";
    setTimeout(() => (target.textContent = label), 1500);
  };
  return button(label, copy, { class: "quiet", "aria-live": "polite" });
}

function commandToCopy(command) {
  return el("span.copyable", el("code", command), copyButton("Copy", command));
}

/** Appends `size` of the items to `list`, and gives a button for the next ones. */
function drawInParts(list, items, size, draw) {
  let drawn = 0;
  const more = button("", () =>
    drawNext(10 * size)
      .querySelector("a, summary")
      ?.focus(),
  );
  more.classList.add("more");
  function drawNext(number) {
    const elements = items.slice(drawn, drawn + number).map(draw);
    list.append(...elements);
    drawn += elements.length;
    more.textContent = `Show ${figure(Math.min(items.length - drawn, 10 * size))} more`;
    more.hidden = drawn === items.length;
    return elements[0];
  }
  drawNext(size);
  return more;
}

/** Lets the left and right arrows, Home and End move among links that are no tab stops. */
function moveByArrows(event, links) {
  const at = links.indexOf(document.activeElement);
  const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 };
  if (!(event.key in moves) || event.altKey || event.metaKey) return;
  event.preventDefault();
  links[moves[event.key]]?.focus();
}
