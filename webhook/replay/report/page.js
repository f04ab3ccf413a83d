"use strict";
const search = document.getElementById("search");
const figures = [...document.querySelectorAll(".figure")];
const rows = [...document.querySelectorAll("tbody tr")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
}));
let series = "";

function show() {
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const { element, text } of rows) {
    const inSeries = !series || element.dataset.series === series;
    element.hidden = !(inSeries && words.every((word) => text.includes(word)));
    shown += !element.hidden;
  }
  for (const figure of figures) {
    figure.setAttribute("aria-pressed", figure.dataset.series === series);
  }
  document.getElementById("shown").textContent = `${shown} of ${rows.length}`;
}

search.addEventListener("input", show);
for (const figure of figures) {
  figure.addEventListener("click", () => {
    series = series === figure.dataset.series ? "" : figure.dataset.series;
    show();
  });
}
for (const bar of document.querySelectorAll(".bar")) {
  bar.addEventListener("click", () => {
    search.value = bar.dataset.search;
    search.focus();
    show();
  });
}
show();
