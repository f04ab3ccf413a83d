// Draw the counts of the view: cards, the chart, tables, and what was never used.

const MORE_GROUPS = 40; // drawn each time that a table is scrolled to its end

const dot = (name) => el("i", { className: `dot ${name}` });
const byName = new Intl.Collator("en", { numeric: true }).compare;

// A card stays in place while a filter empties it, so the page does not shift under the pointer.
const resultsInReport = new Set(cells.flatMap((cell) => cell.results));
const bitsInReport = cells.reduce((bits, cell) => cell.outcomes.reduce((all, each) => all | each.bits, bits), 0);

function drawCards({ byResult, whole }) {
  const card = (filter, { name, label }, count) =>
    choice(filter, name, { className: `card figure${count ? "" : " empty"}` },
      el("strong", {}, number(count)), el("span", {}, dot(name), label));
  byId("results").replaceChildren(
    ...results.flatMap((result, n) => (resultsInReport.has(n) ? card("result", result, byResult[n]) : [])));
  byId("outcomes").replaceChildren(
    ...measures.flatMap((measure, n) => (bitsInReport & (1 << n) ? card("outcome", measure, whole[n]) : [])));
  byId("speaker").textContent = view.get("rule") ?? "a rule";
  byId("outcomes").parentNode.hidden = !bitsInReport;
}

function drawChart({ chart: { start, step, label, columns } }) {
  const totals = columns.map((counts) => counts.reduce((sum, count) => sum + count));
  const tallest = Math.max(0, ...totals);
  const minuteAt = (n) => Math.max(start + n * step, step > DAY ? startOf(firstMinute, DAY) : -Infinity);
  const labelAt = (n) => (step < DAY ? timeText(minuteAt(n) * 60).slice(0, -3) : dayText(minuteAt(n)));

  function drawColumn(counts, n) {
    const parts = results.map((result, index) => ({ ...result, count: counts[index] })).filter(({ count }) => count);
    const title = [labelAt(n), ...parts.map((part) => `${number(part.count)} ${part.label}`)].join("\n");
    const last = Math.min(start + (n + 1) * step - 1, lastMinute + data.minutesPerSpan - 1);
    const onclick = () => changeView({ from: dayText(minuteAt(n)), to: dayText(last) });
    const bar = ({ name, count }) => el("i", { className: name, style: `height: ${(100 * count) / tallest}%` });
    return el("div", { className: "column", title, onclick }, ...parts.reverse().map(bar));
  }

  byId("chart-scale").textContent = tallest ? `per ${label}, UTC; the tallest is ${number(tallest)}` : "none in this view";
  byId("chart").replaceChildren(...columns.map(drawColumn));
  const marks = new Set(columns.length ? [0, columns.length > 4 ? columns.length >> 1 : 0, columns.length - 1] : []);
  byId("axis").replaceChildren(...[...marks].map((n) => el("span", {}, labelAt(n))));
}

/** `each.sort` is the column that the reader sorted by, and it outlasts a change of view. */
function drawTable(each, counted) {
  const lines = counted.byGroup.get(each).flatMap((counts, index) => ({ ...each.groups[index], index, counts }));
  const columns = [...measures.keys(), ALL].filter((n) => n === ALL || lines.some(({ counts }) => counts[n]));
  const byLabel = (a, b) => byName(a.label, b.label);
  const byCounts = (a, b) => columns.reduce((order, n) => order || b.counts[n] - a.counts[n], 0);
  const { column, isReversed } = each.sort && [null, ...columns].includes(each.sort.column) ? each.sort : { column: columns[0] };
  const order = column === null ? byLabel : (a, b) => b.counts[column] - a.counts[column] || byCounts(a, b) || byLabel(a, b);
  lines.sort(isReversed ? (a, b) => order(b, a) : order);

  function aside({ id, name, index }) {
    if (each === ruleTable) return [...counted.modes[index]].sort().join(", ");
    if (each === exceptionTable) return `until ${expiries.get(id).replace("T00:00:00Z", "")}`;
    return name && name !== id ? id : "";
  }

  function drawLine(line) {
    const small = aside(line) && el("small", { className: each.hasIds ? "id" : "" }, aside(line));
    const name = choice(each.name, line.id, { className: "name", title: line.id }, el("bdi", {}, line.label), " ", small);
    const counts = columns.map((n) => el("td", { className: line.counts[n] ? "" : "quiet" }, number(line.counts[n])));
    return el("tr", {}, el("td", {}, name), ...counts);
  }

  function drawHeader(n) {
    const onclick = () => {
      each.sort = { column: n, isReversed: n === column && !isReversed };
      keepingFocus(() => section.replaceWith(drawTable(each, counted)));
    };
    const direction = (n === null) === !isReversed ? "ascending" : "descending";
    const button = el("button", { onclick }, n === null ? each.name : (measures[n]?.label ?? "all"));
    Object.assign(button.dataset, { filter: `sort-${each.name}`, value: measures[n]?.name ?? button.textContent });
    return el("th", { ariaSort: n === column ? direction : null }, button);
  }

  const body = el("tbody", {});
  const drawMore = () => body.append(...lines.slice(body.rows.length, body.rows.length + MORE_GROUPS).map(drawLine));
  const head = el("thead", {}, el("tr", {}, ...[null, ...columns].map(drawHeader)));
  const scroller = el("div", { className: "scroll" }, el("table", {}, head, body));
  scroller.onscroll = () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) drawMore();
  };
  drawMore();
  const heading = el("h2", {}, `By ${each.name}`, el("span", { className: "quiet" }, number(lines.length)));
  const className = `card${columns.length > 5 ? " wide" : ""}`;
  const content = lines.length ? scroller : el("p", { className: "quiet" }, "None in this view.");
  const section = el("section", { className, id: `by-${each.name}` }, heading, content);
  return section;
}

function drawTables(counted) {
  const shown = tables.filter(({ groups, isMinor }) => groups.length > (isMinor ? 1 : 0));
  byId("tables").replaceChildren(...shown.map((each) => drawTable(each, counted)));
}

function drawUnused({ fired, used }) {
  if (!data.rulesInForce) return;
  const isWhole = !`${view}`;
  const lists = [
    [isWhole ? "Rules that never fired" : "Rules that did not fire in this view", data.rulesInForce, fired],
    [isWhole ? "Exceptions never used" : "Exceptions not used in this view", [...expiries.keys()].sort(), used],
  ];
  byId("unused").replaceChildren(...lists.flatMap(([title, all, seen]) => {
    const names = all.filter((name) => !seen.has(name));
    const heading = el("h2", {}, title, el("span", { className: "quiet" }, number(names.length)));
    const chips = names.flatMap((name) => [el("code", { className: "rule" }, name), " "]);
    return names.length ? el("section", { className: "card" }, heading, el("p", { className: "chips" }, ...chips)) : [];
  }));
}
