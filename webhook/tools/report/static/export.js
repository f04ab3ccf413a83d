// Save the rows of the view as CSV. Its columns have the names that `--format csv` gives them.

const [CONTROL, FORMULA] = [data.csv.control, data.csv.formula].map((pattern) => new RegExp(pattern, "g"));

/** A cell that a spreadsheet shows as text, as in spreadsheet.py. */
function csvCell(value) {
  const text = value.replace(CONTROL, " ").replace(FORMULA, "$1'").slice(0, data.csv.chars);
  return /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Each column's name, and a function that gives a row's cell. */
function csvColumns() {
  const outcomesOf = (row) => row[REASONS].map((reason) => outcomes[reason[OUTCOME]]);
  const distinct = (list) => [...new Set(list)].filter(Boolean).join(" ");
  const exceptionsOf = (row) => [...new Set(outcomesOf(row).flatMap((outcome) => outcome.exceptions.map((n) => data.exceptions[n])))];
  const filters = [data.filters, `${view}`].filter(Boolean).join("&");

  function ofField(each, n) {
    const group = (row) => each.groups[cells[row[CELL]].keys[n]];
    if (!each.hasIds) return [[each.name, (row) => group(row).id]];
    return [[`${each.name}_id`, (row) => group(row).id], [`${each.name}_name`, (row) => group(row).name]];
  }

  const rulesUnder = (bit) => (row) => distinct(outcomesOf(row).map(({ bits, rule }) => bits & bit && data.rules[rule]));
  return [
    ["result", (row) => results[cells[row[CELL]].results[0]].name],
    ...(hasTimes ? [["time", (row) => (row[TIME] === null ? "" : `${timeText(row[TIME]).replace(" ", "T")}Z`)]] : []),
    ...data.idNames.map((name, n) => [name, (row) => ids[row[IDS][n]]]),
    ["name", (row) => texts[row[NAME]]],
    ...fieldTables.flatMap(ofField),
    ...measures.map(({ name }, n) => [`rules_${name}`, rulesUnder(1 << n)]),
    ["exceptions", (row) => exceptionsOf(row).join(" ")],
    ...(data.command === "scan" ? [["exempt_until", (row) => exceptionsOf(row).map((name) => expiries.get(name)).join(" ")]] : []),
    ["messages", (row) => distinct(row[REASONS].map((reason) => texts[reason[MESSAGE]]))],
    ["note", (row) => distinct(row[NOTES].map((note) => texts[note]))],
    ...data.factNames.map((name, n) => [name, (row) => details[row[FACTS][n]]]),
    ["filters", () => filters],
  ];
}

function saveCsv() {
  const columns = csvColumns();
  const header = `${columns.map(([name]) => name)}\n`;
  const first = data.firstCsvRows.map((row) => `${columns.map(([name]) => csvCell(row[name] ?? ""))}\n`);
  const lines = listedRows.map((row) => `${columns.map(([, cellOf]) => csvCell(cellOf(row)))}\n`);
  // Without the byte order mark, Excel does not open the file as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", header, ...first, lines.join("")], { type: "text/csv" }));
  el("a", { href, download: `${data.command}.csv` }).click();
  URL.revokeObjectURL(href);
}
