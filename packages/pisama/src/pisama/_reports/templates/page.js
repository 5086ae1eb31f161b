const root = document.documentElement;
root.dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

function reveal(id) {
  const target = document.getElementById(id);
  for (let node = target; node; node = node.parentElement.closest("details")) node.open = true;
  target?.querySelector("summary").focus();
}

addEventListener("click", ({ target }) => {
  if (target.id === "theme") root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
  const link = target.closest("a[href^='#']");
  if (link) setTimeout(reveal, 0, link.hash.slice(1));
});

addEventListener("input", ({ target }) => {
  const view = target.closest("section").querySelector(".scroll");
  const middle = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  view.firstElementChild.style.width = `${100 * 2 ** target.value}%`;
  view.scrollLeft = middle * view.scrollWidth - view.clientWidth / 2;
});

reveal(location.hash.slice(1));
