"use strict";
// The report's data, as page.py writes it. The scripts of this folder are joined into one, in the
// order that page.py gives. Strings only ever become text nodes. Keep the files ASCII: the page is.

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en-US").format;
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const data = JSON.parse(byId("data").textContent);
const { rows, texts, ids, details, unlisted } = data;

// A row is a list, and these are its positions. Its time is in seconds since 1970, or null. The name
// and notes are indexes into `texts`, the ids into `ids`, and the answer and facts into `details`.
const [CELL, TIME, NAME, IDS, ANSWER, REASONS, NOTES, FACTS] = [0, 1, 2, 3, 4, 5, 6, 7];
// A row's reason is a list too: an index into `outcomes`, one into `texts`, and two into `details`.
const [OUTCOME, MESSAGE, WHY, VALUES] = [0, 1, 2, 3];

const named = ([name, label]) => ({ name, label });
const results = data.results.map(named);
const measures = data.measures.map(named);
const expiries = new Map(data.expiries);

// One rule's outcome. `bits` has a bit for each measure that it counts under.
const outcomes = data.outcomes.map(([rule, mode, counted, exceptions]) => ({
  rule,
  mode,
  effect: measures[counted[0]],
  bits: counted.reduce((bits, measure) => bits | (1 << measure), 0),
  exceptions,
}));

// Rows that every filter but the dates and the search treats alike share a cell.
const cells = data.cells.map(([inResults, keys, its]) => ({
  results: inResults,
  keys,
  outcomes: its.map((index) => outcomes[index]),
}));

// A table counts by one thing, and each of its lines is a group, such as one project.
const table = (name, groups, more) => ({
  name,
  groups: groups.map(([id, label]) => ({ id, name: label, label: label || id || "(none)" })),
  ...more,
});
const ruleTable = table("rule", data.rules.map((rule) => [rule, ""]));
const exceptionTable = table("exception", data.exceptions.map((name) => [name, ""]));
const fieldTables = data.fields.map(({ name, groups, ...more }) => table(name, groups, more));
const tables = [ruleTable, ...fieldTables, exceptionTable];

const total = unlisted.reduce((sum, [, , count]) => sum + count, rows.length);

// Times are counted in minutes since 1970.
const DAY = 1440;
const minuteOf = (row) => (row[TIME] === null ? null : Math.floor(row[TIME] / 60));
const startOf = (minute, step) => Math.floor((minute - data.firstMonday) / step) * step + data.firstMonday;
const timeText = (seconds) => new Date(seconds * 1000).toISOString().slice(0, -5).replace("T", " ");
const dayText = (minute) => timeText(minute * 60).slice(0, -9);

let [firstMinute, lastMinute] = [Infinity, -Infinity];
for (const minute of [...rows.map(minuteOf), ...unlisted.map(([, start]) => start)]) {
  if (minute === null) continue;
  firstMinute = Math.min(firstMinute, minute);
  lastMinute = Math.max(lastMinute, minute);
}
const hasTimes = firstMinute <= lastMinute;
