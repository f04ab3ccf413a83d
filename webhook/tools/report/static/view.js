// The view is the set of filters in force. It lives in the URL's fragment, by names and ids, so that
// a link shows someone else the same view, and the Back button undoes a choice.

const FILTERS = ["result", "outcome", ...tables.map(({ name }) => name), "from", "to", "q"];

let view = new URLSearchParams();

function readView() {
  const given = new URLSearchParams(location.hash.slice(1));
  view = new URLSearchParams([...given].filter(([name]) => FILTERS.includes(name)));
  for (const name of ["from", "to"]) if (minuteOfDay(view.get(name)) === null) view.delete(name);
}

/** Set some filters; null removes one. What is typed replaces the history's entry. */
function changeView(changes, { isTyped = false } = {}) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) view.delete(name);
    else view.set(name, value);
  }
  history[isTyped ? "replaceState" : "pushState"](null, "", `#${view}`);
  draw();
}

const toggle = (name, value) => changeView({ [name]: view.get(name) === value ? null : value });

/** A button that sets a filter, or removes it if it is set. */
function choice(name, value, properties, ...children) {
  const ariaPressed = String(view.get(name) === value);
  const button = el("button", { ...properties, ariaPressed, onclick: () => toggle(name, value) }, ...children);
  Object.assign(button.dataset, { filter: name, value });
  return button;
}

/** The index of the chosen item: null if the filter is not set, and -1 if it names no item. */
function chosen(name, items, key) {
  return view.has(name) ? items.findIndex((item) => item[key] === view.get(name)) : null;
}

function minuteOfDay(text) {
  const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  return Number.isNaN(time) ? null : time / 60000;
}

/** The chosen days, as a first minute and an end. They grow to whole spans of unlisted rows. */
function chosenMinutes() {
  const [from, to] = [minuteOfDay(view.get("from")), minuteOfDay(view.get("to"))];
  const span = Math.max(data.minutesPerSpan, DAY);
  return [from === null ? -Infinity : startOf(from, span), to === null ? Infinity : startOf(to, span) + span];
}
