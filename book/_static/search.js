// Sphinx cuts a hit's snippet from all of a page's text, with its menus, code and TeX.
// This one is the passage that best shows the words sought.

const TEX_SYMBOLS = {
  alpha: "α", beta: "β", gamma: "γ", delta: "δ", varepsilon: "ε", zeta: "ζ", eta: "η",
  theta: "θ", lambda: "λ", mu: "μ", xi: "ξ", rho: "ρ", sigma: "σ", tau: "τ", psi: "ψ",
  omega: "ω", Omega: "Ω", Phi: "Φ", ell: "ℓ", le: "≤", ge: "≥", ne: "≠", pm: "±", in: "∈",
  to: "→", times: "×", infty: "∞", sum: "Σ", sqrt: "√", top: "T", lVert: "‖", rVert: "‖",
  dots: "…", phi: "φ", kappa: "κ", sim: "~", cdot: "·", approx: "≈", lvert: "|", rvert: "|",
  lfloor: "⌊", rfloor: "⌋",
};
const TEX_STYLE = /^(operatorname|math\w+|text\w*|[bB]ig\w*|left|right|q?quad|hat|tilde|bar)$/;
const SNIPPET_LENGTH = 240;

// A rough reading of a short formula. Commands that only choose a typeface are dropped.
function texToText(tex) {
  return tex
    .replace(/\\t?frac(?:\{([^{}]*)\}|(\w))(?:\{([^{}]*)\}|(\w))/g, "$1$2/$3$4")
    .replace(/\\([a-zA-Z]+)/g, (_, name) => TEX_SYMBOLS[name] ?? name.replace(TEX_STYLE, ""))
    .replaceAll("\\|", "‖")
    .replace(/\\[,;! ]|[\\{}]/g, "");
}

// Return the texts of a page, each with a count of its formulas and a rank: prose, tables, code.
function passages(scope) {
  for (const noise of scope.querySelectorAll("div.math, script, style, .headerlink, .no-search")) {
    noise.remove();
  }
  for (const math of scope.querySelectorAll(".math")) {
    math.textContent = texToText(math.textContent.slice(2, -2));
  }
  for (const cell of scope.querySelectorAll("td, th")) cell.append(" ");
  // A heading alone says little, so it opens the paragraph below it.
  for (const heading of scope.querySelectorAll("h1, h2, h3")) {
    heading.parentElement.querySelector("p")?.prepend(`${heading.textContent} — `);
  }
  const kinds = ["p:not(.admonition-title, table p)", "tr, dt, .admonition-title", "pre"];
  return kinds.flatMap((selector, rank) =>
    [...scope.querySelectorAll(selector)].map((element) => ({
      text: element.textContent.replace(/\s+/g, " ").trim(),
      formulas: element.querySelectorAll(".math").length,
      rank,
    })),
  );
}

// Keep the sentence that holds the position, and as much after it as fits.
function excerpt(text, position) {
  let start = 0;
  if (position > SNIPPET_LENGTH / 2) {
    const sentence = text.lastIndexOf(". ", position) + 2;
    start = position - sentence > SNIPPET_LENGTH / 2 ? text.lastIndexOf(" ", position - 60) : sentence;
  }
  const end = text.indexOf(" ", start + SNIPPET_LENGTH);
  const shown = end < 0 ? text.slice(start) : `${text.slice(start, end)} …`;
  return start ? `… ${shown}` : shown;
}

function summarise(html, keywords, anchor) {
  const page = new DOMParser().parseFromString(html, "text/html");
  let scope = (anchor && page.getElementById(anchor.slice(1))) || page.querySelector("article");
  if (scope.matches("dt")) scope = scope.parentElement; // a signature, with its description
  // The keywords are stems, in which a final "y" has become "i".
  const stems = [...keywords].map((stem) => stem.replace(/(?<=..)i$/, ""));
  const places = (text) => stems.map((stem) => text.toLowerCase().indexOf(stem)).filter((at) => at >= 0);
  const isAbout = (text) => text.includes(" — ") && places(text.split(" — ")[0]).length > 0;
  const merit = ({ text, formulas, rank }) =>
    100 * places(text).length + 15 * isAbout(text) - 20 * rank - Math.min(formulas, 9) - (text.length < 60 ? 10 : 0);
  const [best] = passages(scope).sort((a, b) => merit(b) - merit(a));
  const summary = document.createElement("p");
  summary.className = "context";
  if (best) summary.textContent = excerpt(best.text, places(best.text)[0] ?? 0);
  return summary;
}

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search === "undefined") return;
  Search.makeSearchSummary = summarise;
  // Equal hits come in the book's order. Sphinx would sort their titles, with "10." before "2.".
  const pages = [...document.querySelectorAll(".bd-links a.internal")].map((link) => link.href);
  Scorer.score = ([page, , , , score]) =>
    score - pages.findIndex((address) => address.endsWith(`${page}.html`)) / 1000;
});
