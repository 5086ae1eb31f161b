// Runs before the first paint, so that a chosen theme does not flash.
const THEME_KEY = "pisama-theme";

function storedTheme(chosen) {
  try {
    if (chosen) localStorage.setItem(THEME_KEY, chosen);
    return localStorage.getItem(THEME_KEY);
  } catch {
    return chosen; // The browser keeps nothing for local files.
  }
}

function toggleTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = document.documentElement.dataset.theme ?? preferred;
  document.documentElement.dataset.theme = storedTheme(current === "dark" ? "light" : "dark");
}

if (storedTheme()) document.documentElement.dataset.theme = storedTheme();
