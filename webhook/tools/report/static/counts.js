// Count the view. These are the counts of counts.py: each number is of rows, and a row counts under a
// measure if one of its outcomes does. The rule, outcome and Exception filters must all hold for one
// and the same outcome, and then only such outcomes are counted.

const MAX_COLUMNS = 72; // of the chart
const ALL = measures.length; // a group's counts are one for each measure, and then its rows
const FIRED = measures.reduce((bits, { name }, n) => bits | (data.fired.includes(name) << n), 0);

/** A test of an outcome, or null if no filter is about outcomes. */
function outcomeTest() {
  const rule = chosen("rule", ruleTable.groups, "id");
  const exception = chosen("exception", exceptionTable.groups, "id");
  const measure = chosen("outcome", measures, "name");
  if (rule === null && exception === null && measure === null) return null;
  return (outcome) =>
    (rule === null || outcome.rule === rule) &&
    (exception === null || outcome.exceptions.includes(exception)) &&
    (measure === null || (measure >= 0 && (outcome.bits & (1 << measure)) !== 0));
}

function cellTest(admits) {
  const result = chosen("result", results, "name");
  const keys = fieldTables.map(({ name, groups }) => chosen(name, groups, "id"));
  return (cell) =>
    (result === null || cell.results.includes(result)) &&
    keys.every((key, n) => key === null || cell.keys[n] === key) &&
    (admits === null || cell.outcomes.some(admits));
}

/** Empty columns for the part of the report's time that lies between two minutes. */
function emptyChart(from, end) {
  const [first, last] = [Math.max(from, firstMinute), Math.min(end - 1, lastMinute)];
  if (first > last) return { columns: [] };
  const length = (step) => (startOf(last, step) - startOf(first, step)) / step + 1;
  const [step, label] = data.steps.find(([step]) => step >= data.minutesPerSpan && length(step) <= MAX_COLUMNS);
  const columns = Array.from({ length: length(step) }, () => results.map(() => 0));
  return { start: startOf(first, step), step, label, columns };
}

function countView() {
  const admits = outcomeTest();
  const inView = passing(cells, cellTest(admits));
  const tests = searchTests(view.get("q") ?? "");
  const [from, end] = chosenMinutes();
  const isTimed = view.has("from") || view.has("to");
  const passes = (cell, minute) => inView[cell] && (!isTimed || (minute !== null && from <= minute && minute < end));

  const chart = emptyChart(from, end);
  const weights = new Uint32Array(cells.length);
  function count(cell, minute, number) {
    weights[cell] += number;
    if (minute !== null) chart.columns[Math.floor((minute - chart.start) / chart.step)][cells[cell].results[0]] += number;
  }

  let listed = rows.filter((row) => passes(row[CELL], minuteOf(row)));
  for (const test of tests) listed = listed.filter(test);
  for (const row of listed) count(row[CELL], minuteOf(row), 1);
  let notListed = 0;
  for (const [cell, minute, number] of unlisted) {
    if (!passes(cell, minute)) continue;
    notListed += number;
    if (!tests.length) count(cell, minute, number); // a search cannot look at them
  }
  return { listed, notListed, isSearch: tests.length > 0, chart, ...countCells(weights, admits) };
}

function countCells(weights, admits) {
  const byResult = results.map(() => 0);
  const whole = new Uint32Array(ALL + 1);
  const byGroup = new Map(tables.map((each) => [each, []])); // only the groups in view get counts
  const [byRule, byException] = [byGroup.get(ruleTable), byGroup.get(exceptionTable)];
  const byField = fieldTables.map((each) => byGroup.get(each));
  const modes = ruleTable.groups.map(() => new Set());
  const [fired, used] = [new Set(), new Set()];

  const countsOf = (groups, group) => (groups[group] ??= new Uint32Array(ALL + 1));
  const bitsOf = (list) => list.reduce((bits, outcome) => bits | outcome.bits, 0);
  function add(counts, bits, weight) {
    counts[ALL] += weight;
    for (let n = 0; bits >> n; n++) if (bits & (1 << n)) counts[n] += weight;
  }

  cells.forEach((cell, index) => {
    const weight = weights[index];
    if (!weight) return;
    const counted = admits ? cell.outcomes.filter(admits) : cell.outcomes;
    const bits = bitsOf(counted);
    add(whole, bits, weight);
    for (const result of cell.results) byResult[result] += weight;
    cell.keys.forEach((key, n) => add(countsOf(byField[n], key), bits, weight));
    counted.forEach((outcome, position) => {
      const { rule, mode, exceptions } = outcome;
      if (mode) modes[rule].add(mode);
      // A rule has two outcomes if the shadow set has it too, and an Exception may lift several.
      const addOnce = (counts, isAlike) =>
        counted.findIndex(isAlike) === position && add(counts, bitsOf(counted.filter(isAlike)), weight);
      addOnce(countsOf(byRule, rule), (other) => other.rule === rule);
      for (const n of exceptions) addOnce(countsOf(byException, n), (other) => other.exceptions.includes(n));
    });
    for (const outcome of cell.outcomes) {
      if (outcome.bits & FIRED) fired.add(data.rules[outcome.rule]);
      for (const n of outcome.exceptions) used.add(data.exceptions[n]);
    }
  });
  return { byResult, whole, byGroup, modes, fired, used };
}
