// Hold what the user has typed, and ask the server about it after each edit.

import { byId, el } from "./dom.js";
import { Editor } from "./editor.js";
import { Files } from "./files.js";
import { showDecision, showNoVerdict, showProblems } from "./result.js";

const PAUSE_MS = 150;
const GONE = "The playground does not answer. Start it again, and paste its new address into this tab: your text is kept.";

const OWN = "own"; // the value of the example that the user typed
const files = new Files(edited);
const request = new Editor(byId("request-editor"), "Request", "", typed);
const facts = new Editor(byId("facts-editor"), "Facts", "", typed, "flavors: [...]");
let start;
let answer = { problems: [] };
let edits = 0;
let asking = false;
let timer;
let own; // the request that the user typed last, shaped like an example
let visited = -1; // the problem that F8 last went to

// The key is in the fragment, so pasting the address of a restarted playground reloads nothing.
const keyHeader = () => ({ "X-Playground-Key": location.hash.slice(1) });

function edited() {
  edits++;
  byId("result").ariaBusy = "true";
  byId("copy").disabled = true;
  byId("notice").textContent = "";
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS);
}

/** Keep the request, so that it outlasts a look at an example, and a reload. */
function typed() {
  own = { request: request.text, facts: facts.text, server: byId("server").value, caller: byId("caller").value };
  offerOwn();
  try {
    sessionStorage.setItem(OWN, JSON.stringify(own));
  } catch {
    sessionStorage.removeItem(OWN); // too large: better none than an older one
  }
  edited();
}

function offerOwn() {
  if (byId("example").options[0]?.value !== OWN) byId("example").prepend(new Option("Your request", OWN));
  byId("example").value = OWN;
}

/** One question at a time, and an answer is shown only if nothing was typed since it was asked. */
async function ask() {
  if (asking) return;
  asking = true;
  const asked = edits;
  const reply = await post({
    files: files.texts(),
    request: request.text,
    facts: facts.text,
    server: byId("server").value,
    caller: start.callers[byId("caller").value].caller,
  });
  asking = false;
  if (asked === edits) show(reply);
  else ask();
}

async function post(question) {
  try {
    const headers = { "Content-Type": "application/json", ...keyHeader() };
    const response = await fetch("try", { method: "POST", headers, body: JSON.stringify(question) });
    return response.ok ? await response.json() : { problems: [], error: await response.text() };
  } catch {
    return { problems: [], error: GONE };
  }
}

function show(reply) {
  answer = reply;
  visited = -1;
  const inPolicy = answer.problems.filter(({ pane }) => pane === "policy");
  const inCall = answer.problems.filter(({ pane }) => pane !== "policy");
  showProblems(byId("policy-problems"), inPolicy, goTo);
  showProblems(byId("call-problems"), inCall, goTo);
  for (const editor of [request, facts, ...files.editors.values()]) {
    editor.mark(answer.problems.filter((problem) => editorOf(problem) === editor));
  }
  if (answer.verdict) showDecision(answer, ruleLink);
  else showNoVerdict(answer.error ?? "Fix the problems listed under the editors.", answer.normal_form);
  byId("copy").disabled = !answer.test;
  byId("result").ariaBusy = "false";
}

function ruleLink(name, label) {
  const place = { pane: "policy", column: 1, ...answer.places[name] };
  if (!editorOf(place)) return label ? "" : el("code", {}, name);
  const onclick = () => goTo(place);
  return el("button", { type: "button", className: "link", onclick }, label ?? name);
}

const editorOf = ({ pane, file }) => ({ request, facts })[pane] ?? files.editors.get(file);

function goTo(place) {
  if (place.pane === "policy" && files.editors.has(place.file)) files.open(place.file);
  if (place.pane === "facts") byId("facts").open = true;
  editorOf(place)?.goTo(place.line, place.column);
}

function newFile() {
  let number = 1;
  while (files.editors.has(`draft-${number}.yaml`)) number++;
  const file = `draft-${number}.yaml`;
  files.add(file, start.draft.replace("name: draft", `name: draft-${number}`), { isNew: true });
  goTo({ pane: "policy", file, line: 1, column: 1 });
  edited();
}

function pickExample() {
  const example = byId("example").value === OWN ? own : start.examples[byId("example").value];
  request.text = example.request;
  facts.text = example.facts;
  byId("facts").open = Boolean(example.facts);
  byId("server").value = example.server ?? "";
  byId("caller").value = example.caller in start.callers ? example.caller : 0;
  edited();
}

async function copyTest() {
  selectTab(byId("test-tab"));
  try {
    await navigator.clipboard.writeText(answer.test);
    const unsaved = files.editedNames().join(", ");
    const first = unsaved && ` It rests on your edits, so copy or download these too: ${unsaved}.`;
    byId("notice").textContent = `Copied.${first} Save it beside the policies, and run nova-admission test.`;
  } catch {
    getSelection().selectAllChildren(byId("test"));
    byId("notice").textContent = "The browser refused the clipboard. The Test is selected: copy it.";
  }
}

const tabs = [...document.querySelectorAll("[role=tab]")];

function selectTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

function setDark(dark) {
  document.documentElement.style.colorScheme = dark ? "dark" : "light";
  byId("theme").ariaPressed = String(dark);
}

function listen() {
  byId("add").onclick = newFile;
  byId("example").onchange = pickExample;
  byId("caller").onchange = () => (byId("example").value === OWN ? typed() : edited());
  byId("server").oninput = typed;
  byId("copy").onclick = copyTest;
  byId("theme").onclick = () => setDark(byId("theme").ariaPressed !== "true");
  tabs.forEach((tab, index) => {
    tab.onclick = tab.onfocus = () => selectTab(tab);
    tab.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) tabs.at((index + step) % tabs.length).focus();
    };
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "F8" || !answer.problems.length) return;
    event.preventDefault();
    visited = (visited + 1) % answer.problems.length;
    goTo(answer.problems[visited]);
  });
  addEventListener("beforeunload", (event) => {
    if (files.editedNames().length) event.preventDefault();
  });
}

async function begin() {
  const response = await fetch("start", { headers: keyHeader() });
  if (!response.ok) return showNoVerdict(await response.text());
  start = await response.json();
  byId("about").textContent = start.about;
  for (const [name, text] of start.files) files.add(name, text);
  byId("servers").append(...start.servers.map(([id, name]) => new Option(name, id)));
  byId("caller").append(...start.callers.map(({ label }, index) => new Option(label, index)));
  let group;
  start.examples.forEach(({ group: label, name }, index) => {
    if (group?.label !== label) group = byId("example").appendChild(el("optgroup", { label }));
    group.append(new Option(name, index));
  });
  own = JSON.parse(sessionStorage.getItem(OWN));
  if (own) offerOwn();
  if (start.files.length) files.open(start.first_file);
  else newFile();
  listen();
  pickExample();
}

setDark(matchMedia("(prefers-color-scheme: dark)").matches);
addEventListener("hashchange", () => (start ? edited() : location.reload()));
begin().catch(() => showNoVerdict("The playground does not answer. Start it, and open the address that it prints."));
