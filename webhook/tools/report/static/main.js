// The bar of filters, and the page's start.

function labelOf(name, value) {
  const items = { result: results, outcome: measures }[name];
  if (items) return items.find((item) => item.name === value)?.label ?? value;
  return tables.find((each) => each.name === name).groups.find(({ id }) => id === value)?.label ?? value;
}

function drawFilters({ whole, listed, notListed, isSearch }) {
  for (const name of ["q", "from", "to"]) {
    if (byId(name).value !== (view.get(name) ?? "")) byId(name).value = view.get(name) ?? "";
  }
  const chip = ([name, value]) =>
    !byId(name) && choice(name, value, { className: "chip", title: "Remove this filter" }, `${name}: `, userText(labelOf(name, value)), " \u00d7");
  byId("chips").replaceChildren(...[...view].map(chip).filter(Boolean));
  byId("shown").textContent = `${number(whole[ALL])} of ${plural(total, data.noun)}`;
  byId("clear").hidden = !`${view}`;
  byId("link").href = `#${view}`;
  byId("save").textContent = `Save ${number(listed.length)} as CSV`;
  byId("save").disabled = !listed.length;

  const fate = isSearch ? "neither searched nor counted" : "counted, but not listed";
  const notes = notListed ? [`In this view, ${plural(notListed, data.noun)} ${notListed === 1 ? "is" : "are"} ${fate}. ${data.leftOut}`] : [];
  if (data.minutesPerSpan > DAY && (view.has("from") || view.has("to"))) {
    const [from, end] = chosenMinutes();
    const days = [from > -Infinity && `from ${dayText(from)}`, end < Infinity && `to ${dayText(end - 1)}`];
    notes.push(`The log is too large to count by the day, so this view runs ${days.filter(Boolean).join(" ")}.`);
  }
  byId("left-out").textContent = notes.join(" ");
  byId("left-out").hidden = !notes.length;
}

/** Drawing replaces buttons. Give the focus to the one that stands in for the button that had it. */
function keepingFocus(redraw) {
  const { filter, value } = document.activeElement.dataset;
  const part = document.activeElement.closest("[id]")?.id;
  redraw();
  if (!filter) return;
  const buttons = byId(part)?.querySelectorAll("[data-filter]") ?? [];
  [...buttons].find(({ dataset }) => dataset.filter === filter && dataset.value === value)?.focus({ preventScroll: true });
}

function draw() {
  const counted = countView();
  keepingFocus(() => {
    for (const part of [drawFilters, drawCards, drawChart, drawTables, drawRows, drawUnused]) part(counted);
  });
}

for (const name of ["q", "from", "to"]) {
  byId(name).oninput = ({ target }) => changeView({ [name]: target.value || null }, { isTyped: true });
}
byId("last-week").onclick = () => {
  const last = startOf(lastMinute + data.minutesPerSpan - 1, DAY);
  changeView({ from: dayText(last - 6 * DAY), to: dayText(last) });
};
byId("clear").onclick = () => changeView(Object.fromEntries(FILTERS.map((name) => [name, null])));
byId("to-list").onclick = () => byId("list").scrollIntoView();
byId("save").onclick = saveCsv;
for (const button of byId("pages").querySelectorAll("button")) {
  button.onclick = () => {
    turnTo(pageNumber + Number(button.dataset.step));
    byId("list").scrollIntoView();
  };
}
byId("dates").hidden = byId("over-time").hidden = !hasTimes;
window.onpopstate = () => {
  readView();
  draw();
};
window.onpopstate();
