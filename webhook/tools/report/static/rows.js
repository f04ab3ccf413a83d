// Draw the rows of the view, a page at a time. A row opens to all that the report knows of it.

const PAGE_ROWS = 50;

let listedRows = [];
let pageNumber = 0;

const userText = (text) => el("bdi", {}, text);
const words = (name) => name.replaceAll("_", " ");
const hasMeasure = (outcome, name) => outcome.bits & (1 << measures.findIndex((measure) => measure.name === name));
const groupsOf = (row) => fieldTables.map((each, n) => [each, each.groups[cells[row[CELL]].keys[n]]]);

function reasonHeading(reason) {
  const outcome = outcomes[reason[OUTCOME]];
  const rule = data.rules[outcome.rule];
  const also = measures.filter(({ name }) => ["breaks", "not_repeatable", "errored"].includes(name) && hasMeasure(outcome, name));
  const label = [outcome.effect, ...also].map((measure) => measure.label).join(", ");
  return [choice("rule", rule, { className: "rule" }, rule), " ", el("span", { className: "effect" }, dot(outcome.effect.name), label), " "];
}

function briefReasons(row) {
  const seen = new Set();
  // A failed lookup makes every rule that reads it err with the same message.
  const isNew = (reason) => !(hasMeasure(outcomes[reason[OUTCOME]], "errored") && seen.has(reason[MESSAGE])) && seen.add(reason[MESSAGE]);
  const message = (reason) => outcomes[reason[OUTCOME]].effect.name !== "undecidable" && texts[reason[MESSAGE]];
  return row[REASONS].filter(isNew).map((reason) => el("p", {}, ...reasonHeading(reason), userText(message(reason))));
}

function pairs(className, list) {
  const items = list.flatMap(([term, value]) => (value ? [el("dt", {}, term), el("dd", {}, userText(value))] : []));
  return items.length > 0 && el("dl", { className }, ...items);
}

function fullReason(reason) {
  const [why, ...notes] = details[reason[WHY]];
  return el(
    "div",
    { className: "reason" },
    el("p", {}, ...reasonHeading(reason), userText(texts[reason[MESSAGE]])),
    ...notes.map((note) => el("p", {}, userText(note))),
    why && el("p", { className: "quiet" }, el("code", {}, why)),
    pairs("values", details[reason[VALUES]]),
  );
}

function drawDetails(row) {
  const facts = [
    ...data.idNames.map((name, n) => [words(name), ids[row[IDS][n]]]),
    ...groupsOf(row).map(([each, group]) => [each.name, group.name && group.name !== group.id ? `${group.name} (${group.id})` : group.id]),
    ...data.factNames.map((name, n) => [words(name), details[row[FACTS][n]]]),
  ];
  const reasons = row[REASONS].length ? row[REASONS].map(fullReason) : [el("p", { className: "quiet" }, "No rule failed.")];
  return el("div", { className: "details" }, el("div", {}, ...reasons), pairs("facts", facts));
}

function drawRow(row) {
  const result = results[cells[row[CELL]].results[0]];
  const name = texts[row[NAME]];
  const [owners, [[, what]]] = [true, false].map((wanted) => groupsOf(row).filter(([each]) => each.hasIds === wanted));
  const owner = ([each, { id, label }]) =>
    id && el("p", {}, el("span", { className: "quiet" }, `${each.name} `), choice(each.name, id, { className: "link", title: id }, userText(label)));
  const findName = () => changeView({ q: quoted(name) });
  const opener = el("button", { className: "opener", ariaExpanded: "false", ariaLabel: "Details" });
  const answer = details[row[ANSWER]];
  const item = el(
    "li",
    {},
    opener,
    el("div", {}, el("b", {}, dot(result.name), result.label), answer !== result.label && el("small", {}, answer.replace("->", "\u2192"))),
    el("div", {}, `${what.label} `,
      name && el("button", { className: "link subject", title: "Find exactly this name", onclick: findName }, userText(name)),
      row[TIME] !== null && el("small", {}, timeText(row[TIME])),
      el("small", {}, el("code", {}, ids[row[IDS][0]]))),
    el("div", { className: "owners" }, ...owners.map(owner)),
    el("div", { className: "why" }, ...briefReasons(row), ...row[NOTES].map((note) => el("small", {}, texts[note]))),
  );
  item.onclick = ({ target }) => {
    const isForSomethingElse = target.closest("button, .details") || `${getSelection()}`;
    if (target !== opener && isForSomethingElse) return;
    const isOpen = opener.ariaExpanded === "true";
    opener.ariaExpanded = String(!isOpen);
    if (isOpen) item.lastChild.remove();
    else item.append(drawDetails(row));
  };
  return item;
}

function turnTo(wanted) {
  const last = Math.max(Math.ceil(listedRows.length / PAGE_ROWS) - 1, 0);
  pageNumber = Math.min(Math.max(wanted, 0), last);
  const start = pageNumber * PAGE_ROWS;
  const shown = listedRows.slice(start, start + PAGE_ROWS);
  byId("rows").replaceChildren(...shown.map(drawRow));
  byId("position").textContent = `${number(start + 1)} to ${number(start + shown.length)}`;
  byId("pages").hidden = last === 0;
  for (const button of byId("pages").querySelectorAll("button")) {
    button.disabled = pageNumber === (button.dataset.step < 0 ? 0 : last);
  }
}

function drawRows({ listed }) {
  listedRows = listed;
  byId("listed").textContent = number(listed.length);
  byId("no-rows").hidden = listed.length > 0;
  turnTo(0);
}
