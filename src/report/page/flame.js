// Widens the call that is chosen in a flame graph, and tells its figures, which a phone cannot
// hover for.

for (const figure of document.querySelectorAll("figure.flame")) {
  const rows = figure.querySelector(":scope > div");
  rows.addEventListener("click", ({ target }) => {
    if (target === rows) return;
    rows.style.setProperty("--from", target.style.getPropertyValue("--x"));
    rows.style.setProperty("--span", target.style.getPropertyValue("--w"));
    figure.querySelector("output").textContent = target.title;
  });
}
