// Ask the server about what the user has typed, after each edit.

import { byId, el, notify } from "./dom.js";
import { Files } from "./files.js";
import { Requests } from "./requests.js";
import { showDecision, showNoVerdict, showProblems } from "./result.js";
import { Shelf } from "./shelf.js";

const PAUSE_MS = 150;
const GONE = "The playground does not answer. Start it again, and paste its new address into this tab: your text is kept.";
const UNKEPT = "The browser has no room to keep this edit, or its storage is off. Copy the text before you close the tab.";

let files;
let requests;
let start;
let answer = { problems: [] };
let edits = 0;
let asking = false;
let timer;
let solving = false;
let shownAt = 0; // the number of edits when the page last scrolled to the user's work
let visited = -1; // the problem that F8 last went to

// The key is in the fragment, so pasting the address of a restarted playground reloads nothing.
const keyHeader = () => ({ "X-Playground-Key": location.hash.slice(1) });

function edited() {
  edits++;
  byId("result").ariaBusy = "true";
  byId("copy").disabled = true;
  notify();
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS);
}

/** One question at a time, and an answer is shown only if nothing was typed since it was asked. */
async function ask() {
  if (asking) return;
  asking = true;
  const asked = edits;
  const reply = await post("try", { files: files.texts(), ...requests.question() });
  asking = false;
  if (asked === edits) show(reply);
  else ask();
}

/** The search for rules that can never fail, or never pass, is slow, so no verdict waits for it. */
async function solve() {
  if (solving) return;
  solving = true;
  const before = answer;
  const { found, error } = await post("solve", {});
  solving = false;
  if (found || (answer !== before && !error)) ask();
}

async function post(path, question) {
  try {
    const headers = { "Content-Type": "application/json", ...keyHeader() };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(question) });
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
  for (const editor of editors()) {
    editor.mark(answer.problems.filter((problem) => editorOf(problem) === editor));
  }
  if (answer.verdict) showDecision(answer, ruleLink);
  else showNoVerdict(answer.error ?? "Fix the problems listed under the editors.", answer.normal_form);
  byId("copy").disabled = !answer.test;
  byId("result").ariaBusy = "false";
  showWork();
  if (answer.is_unsolved) solve();
}

/** Bring the field that is being typed in into view, together with the problems below it. */
function showWork() {
  if (!document.activeElement.matches("textarea, input") || shownAt === edits) return;
  shownAt = edits;
  document.activeElement.closest(".pane").scrollIntoView({ block: "nearest" });
  const editor = editors().find((each) => each.hasFocus);
  if (editor) editor.showCaret();
  else document.activeElement.scrollIntoView({ block: "nearest" });
}

function ruleLink(name, label) {
  const place = { pane: "policy", column: 1, ...answer.places[name] };
  if (!editorOf(place)) return label ? "" : el("code", {}, name);
  const onclick = () => goTo(place);
  return el("button", { type: "button", className: "link", onclick }, label ?? name);
}

const editors = () => [requests.request, requests.facts, ...files.editors.values()];
const editorOf = ({ pane, file }) => (pane === "policy" ? files.editors.get(file) : requests[pane]);

function goTo(place) {
  if (place.pane === "policy" && files.editors.has(place.file)) files.open(place.file);
  if (place.pane === "facts") byId("facts").open = true;
  editorOf(place)?.goTo(place.line, place.column);
  editorOf(place)?.node.closest(".pane").scrollIntoView({ block: "nearest" });
}

function newFile() {
  let number = 1;
  while (files.editors.has(`draft-${number}.yaml`)) number++;
  const file = `draft-${number}.yaml`;
  files.add(file, start.draft.replace("name: draft", `name: draft-${number}`));
  goTo({ pane: "policy", file, line: 1, column: 1 });
  edited();
}

async function copyTest() {
  selectTab(byId("test-tab"));
  try {
    await navigator.clipboard.writeText(answer.test);
    const unsaved = files.editedNames().join(", ");
    const first = unsaved && ` It rests on your edits, so copy or download these too: ${unsaved}.`;
    notify(`Copied.${first} Save it beside the policies, and run nova-admission test.`);
  } catch {
    getSelection().selectAllChildren(byId("test"));
    notify("The browser refused the clipboard. The Test is selected: copy it.");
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
}

async function begin() {
  const response = await fetch("start", { headers: keyHeader() });
  if (!response.ok) return showNoVerdict(await response.text());
  start = await response.json();
  byId("about").textContent = start.about;
  const shelf = (kind) => new Shelf(start.source, kind, () => notify(UNKEPT));
  files = new Files(start.files, shelf("files"), edited);
  requests = new Requests(start, shelf("requests"), edited);
  byId("call").inert = false;
  if (files.editors.size) files.open(files.editedNames()[0] ?? (start.first_file || byId("file").value));
  else newFile();
  listen();
}

setDark(matchMedia("(prefers-color-scheme: dark)").matches);
addEventListener("hashchange", () => (start ? edited() : location.reload()));
begin().catch(() => showNoVerdict("The playground does not answer. Start it, and open the address that it prints."));
