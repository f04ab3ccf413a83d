"use strict";
// page.py describes the data. Strings only ever become text nodes. Keep this file ASCII: the page is.

const PAGE_ROWS = 50;
const FIRST_TEXT = 3; // in a row, after its cell and two counts
const MORE_GROUPS = 100; // drawn each time a table is scrolled to its end

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en-US");
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const { series, measures, tables, cells, texts, rows } = JSON.parse(byId("data").textContent);
const total = sum(cells.map(([count]) => count));

// What is chosen: the index of a series, and of a group in each table.
let chosenSeries = null;
const chosenGroups = tables.map(() => null);
let matching = [];
let pageNumber = 0;
let lowerTexts = null; // made when the search box is first used

// Filtering

const passes = ([, inSeries, groups]) =>
  (chosenSeries === null || inSeries.includes(chosenSeries)) &&
  chosenGroups.every((group, table) => group === null || groups[table].includes(group));

/** A test of whether a row holds a word. Each distinct text is looked at once. */
function holding(word) {
  const inText = new Uint8Array(texts.length);
  for (let n = 0; n < texts.length; n++) inText[n] = lowerTexts[n].includes(word);
  const inGroup = tables.map(({ groups }) => groups.map(({ lower }) => lower.includes(word)));
  const inCell = cells.map(([, , groups]) => groups.some((ids, n) => ids.some((id) => inGroup[n][id])));
  return (row) => {
    for (let n = FIRST_TEXT; n < row.length; n++) if (inText[row[n]]) return true;
    return inCell[row[0]];
  };
}

function prepareSearch() {
  lowerTexts ??= texts.map((text) => text.toLowerCase());
}

function filter() {
  const passing = cells.map(passes);
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  matching = rows.filter((row) => passing[row[0]]);
  if (words.length) prepareSearch();
  for (const word of words) matching = matching.filter(holding(word));
  const count = words.length ? matching.length : sum(cells.map(([n], cell) => (passing[cell] ? n : 0)));
  const unlisted = count > matching.length ? `; ${number(count - matching.length)} not listed` : "";
  byId("shown").textContent = `${number(count)} of ${number(total)}${unlisted}`;
  drawChoices();
  turnTo(0);
}

function chooseSeries(index) {
  chosenSeries = chosenSeries === index ? null : index;
  filter();
}

function chooseGroup(table, index) {
  chosenGroups[table] = chosenGroups[table] === index ? null : index;
  filter();
}

function drawChoices() {
  for (const button of document.querySelectorAll("[aria-pressed]")) {
    button.ariaPressed = String(button.isChosen());
  }
  const chip = (text, onclick) => el("button", { className: "chip", onclick, title: "Remove this filter" }, el("bdi", {}, text), " \u00d7");
  const groups = chosenGroups.map((index, n) =>
    index !== null && chip(`${tables[n].field}: ${tables[n].groups[index].label}`, () => chooseGroup(n, index)));
  const result = chosenSeries !== null && chip(series[chosenSeries][1], () => chooseSeries(chosenSeries));
  byId("filters").replaceChildren(...[result, ...groups].filter(Boolean));
}

function choice(properties, isChosen, ...children) {
  return el("button", { ...properties, isChosen, ariaPressed: String(isChosen()) }, ...children);
}

// The rows

const dot = (name) => el("i", { className: `dot ${name}` });

function drawRow([cell, detailCount, reasonCount, ...numbers]) {
  const [time, answer, what, subject, ...notes] = numbers.map((n) => texts[n]);
  const details = notes.splice(0, detailCount);
  const reasons = notes.splice(0, reasonCount);
  const [, [result], groups] = cells[cell];
  const [name, label] = series[result];
  const owners = tables.flatMap((table, n) => (table.inRows ? groups[n].map((id) => [table.field, table.groups[id]]) : []));
  const reason = (rule, n) =>
    n % 2 === 0 && el("p", {}, el("code", { className: "rule" }, rule), " ", el("bdi", {}, reasons[n + 1]));
  return el(
    "li",
    {},
    el("div", {}, el("b", {}, dot(name), label), el("small", {}, answer.replace("->", "\u2192"))),
    el("div", {}, `${what} `, el("b", {}, el("bdi", { className: "subject" }, subject)),
      el("small", {}, time.slice(0, 19).replace("T", " ")),
      ...details.map((text) => el("small", {}, el("code", {}, text)))),
    el("div", { className: "owners" }, ...owners.map(([field, group]) =>
      group.id && el("p", { title: group.id }, el("span", { className: "quiet" }, `${field} `), el("bdi", {}, group.label)))),
    el("div", { className: "why" }, ...reasons.map(reason), ...notes.map((note) => el("small", {}, note))),
  );
}

function turnTo(wanted) {
  const last = Math.max(Math.ceil(matching.length / PAGE_ROWS) - 1, 0);
  pageNumber = Math.min(Math.max(wanted, 0), last);
  const start = pageNumber * PAGE_ROWS;
  const shown = matching.slice(start, start + PAGE_ROWS);
  byId("rows").replaceChildren(...shown.map(drawRow));
  byId("position").textContent = `${number(start + 1)} to ${number(start + shown.length)}`;
  byId("pages").hidden = last === 0;
  for (const button of byId("pages").querySelectorAll("button")) {
    button.disabled = pageNumber === (button.dataset.step < 0 ? 0 : last);
  }
}

// The counts

function drawFigures() {
  series.forEach(([name, label], index) => {
    const count = sum(cells.map(([n, inSeries]) => (inSeries.includes(index) ? n : 0)));
    if (!count) return;
    const figure = choice(
      { className: "card figure", onclick: () => chooseSeries(index) },
      () => chosenSeries === index,
      el("strong", {}, number(count)),
      el("span", {}, dot(name), label),
    );
    figure.dataset.series = name;
    byId("figures").append(figure);
  });
}

function countGroups(table, position) {
  table.groups = table.groups.map(([id, name], index) => ({
    id,
    index,
    label: name || id || "(none)",
    lower: `${id}\n${name}`.toLowerCase(),
    counts: [...measures.map(() => 0), 0],
  }));
  for (const [count, [result], groups] of cells) {
    for (const id of groups[position]) {
      const { counts } = table.groups[id];
      measures.forEach(([, summed], n) => (counts[n] += summed.includes(result) ? count : 0));
      counts[measures.length] += count;
    }
  }
}

function drawTable(table, position) {
  const body = el("tbody", {});
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const byCounts = (a, b) => a.counts.map((count, n) => b.counts[n] - count).find(Boolean) ?? 0;
  let sorted = [...table.groups].sort((a, b) => byCounts(a, b) || byName(a.label, b.label));

  function drawGroup({ id, index, label, counts }) {
    const properties = { className: "name", title: id, onclick: () => chooseGroup(position, index) };
    const showsId = id && label !== id && el("small", {}, id);
    const name = choice(properties, () => chosenGroups[position] === index, el("bdi", {}, label), showsId);
    return el("tr", {}, el("td", {}, name), ...counts.map((count) => el("td", {}, number(count))));
  }

  const drawMore = () => body.append(...sorted.slice(body.rows.length, body.rows.length + MORE_GROUPS).map(drawGroup));

  function sortBy(header, column) {
    const usual = column ? "descending" : "ascending";
    const isReversed = header.ariaSort === usual;
    const order = column ? (a, b) => b.counts[column - 1] - a.counts[column - 1] : (a, b) => byName(a.label, b.label);
    sorted = sorted.sort((a, b) => (isReversed ? order(b, a) : order(a, b)));
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = isReversed ? { descending: "ascending", ascending: "descending" }[usual] : usual;
    body.replaceChildren();
    scroller.scrollTop = 0;
    drawMore();
  }

  const headers = [table.field, ...measures.map(([label]) => label), "all"].map((label, column) =>
    el("th", {}, el("button", { onclick: () => sortBy(headers[column], column) }, label)));
  headers[1].ariaSort = "descending";
  const scroller = el("div", { className: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, ...headers)), body));
  scroller.onscroll = () => {
    if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) drawMore();
  };
  drawMore();
  const heading = el("h2", {}, `By ${table.field}`, el("span", { className: "quiet" }, number(table.groups.length)));
  if (table.groups.length) byId("tables").append(el("section", { className: "card", id: `by-${table.field}` }, heading, scroller));
}

tables.forEach(countGroups);
tables.forEach(drawTable);
drawFigures();
byId("search").oninput = filter;
byId("search").onfocus = () => setTimeout(prepareSearch);
for (const button of byId("pages").querySelectorAll("button")) {
  button.onclick = () => {
    turnTo(pageNumber + Number(button.dataset.step));
    byId("list").scrollIntoView();
  };
}
filter();
