// A plain textarea, so that selection and screen readers work, over a coloured copy of its
// text that carries the line numbers and the marks.

import { coloured, el } from "./dom.js";
import { History } from "./history.js";

const HISTORY_STEPS = { historyUndo: -1, historyRedo: 1 };

export class Editor {
  #lines = el("div", { className: "lines", ariaHidden: "true" });
  #painted = [];
  #area;
  #history;
  #onEdit;

  constructor(parent, label, text, onEdit, placeholder = "") {
    this.#area = el("textarea", { ariaLabel: label, spellcheck: false, wrap: "off", placeholder });
    this.#area.setAttribute("autocapitalize", "off");
    this.#onEdit = onEdit;
    this.#area.addEventListener("input", (event) => this.#typed(event));
    this.#area.addEventListener("beforeinput", (event) => this.#travel(event, HISTORY_STEPS[event.inputType]));
    this.#area.addEventListener("keydown", (event) => {
      this.#travel(event, historyStep(event));
      this.#keepIndent(event);
    });
    const sheet = el("div", { className: "sheet" }, this.#lines, this.#area);
    this.node = el("div", { className: "editor", tabIndex: -1 }, sheet);
    parent.append(this.node);
    this.text = text;
  }

  get text() {
    return this.#area.value;
  }

  /** Start again with another text. Undo cannot go back past it. */
  set text(text) {
    this.#show(text, 0);
    this.#history = new History(this.text);
  }

  /** Change the whole text, in a step that can be undone. */
  replace(text) {
    this.#show(text, 0);
    this.#history.record(this.text, 0);
  }

  mark(diagnostics) {
    for (const line of this.#lines.querySelectorAll(":scope > [class]")) line.removeAttribute("class");
    for (const { line, severity } of diagnostics) {
      this.#lines.children[line - 1]?.classList.add(severity);
    }
  }

  get hasFocus() {
    return document.activeElement === this.#area;
  }

  showCaret() {
    const row = this.text.slice(0, this.#area.selectionEnd).split("\n").length - 1;
    this.#lines.children[row].scrollIntoView({ block: "nearest" });
  }

  /** Lines and columns count from 1, and columns count code points. */
  goTo(line, column) {
    const row = Math.min(Math.max(line, 1), this.#painted.length) - 1;
    const above = this.#painted.slice(0, row).reduce((sum, text) => sum + text.length + 1, 0);
    const offset = above + [...this.#painted[row]].slice(0, column - 1).join("").length;
    this.#area.setSelectionRange(offset, offset);
    this.#area.focus({ preventScroll: true });
    const node = this.#lines.children[row];
    node.scrollIntoView({ block: "center" });
    const characterWidth = parseFloat(getComputedStyle(node).fontSize) * 0.6;
    this.node.scrollLeft = (column + 20) * characterWidth - this.node.clientWidth;
    node.animate({ background: ["var(--selection)", "transparent"] }, 1200);
  }

  #show(text, caret) {
    this.#area.value = text;
    this.#area.setSelectionRange(caret, caret);
    this.#paint();
  }

  #typed({ inputType, data }) {
    const isLetter = /^\w$/.test(data ?? "") || inputType === "insertCompositionText";
    this.#history.record(this.text, this.#area.selectionEnd, isLetter ? inputType : "");
    this.#paint();
    this.#onEdit();
  }

  #travel(event, direction) {
    if (!direction) return;
    event.preventDefault();
    const state = this.hasFocus && this.#history.step(direction);
    if (!state) return;
    this.#show(state.text, state.caret);
    this.showCaret();
    this.#onEdit();
  }

  /** Replace only the lines between the first and the last that changed. */
  #paint() {
    const [before, now] = [this.#painted, this.text.split("\n")];
    const shared = Math.min(before.length, now.length);
    let [head, tail] = [0, 0];
    while (head < shared && before[head] === now[head]) head++;
    while (head + tail < shared && before.at(-1 - tail) === now.at(-1 - tail)) tail++;
    for (const node of [...this.#lines.children].slice(head, before.length - tail)) node.remove();
    const fresh = document.createDocumentFragment();
    for (const line of now.slice(head, now.length - tail)) {
      fresh.append(el("div", {}, ...coloured(line)));
    }
    this.#lines.insertBefore(fresh, this.#lines.children[head] ?? null);
    this.#painted = now;
  }

  #keepIndent(event) {
    if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
    const line = this.text.slice(0, this.#area.selectionStart).split("\n").at(-1);
    const indent = " ".repeat(line.match(/^ *(- )?/)[0].length);
    // Unlike setRangeText, this sends an input event.
    if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }
}

/** -1 for the keys that undo, 1 for those that redo, and 0 for any other. */
function historyStep({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (!(ctrlKey || metaKey) || altKey) return 0;
  return { z: shiftKey ? 1 : -1, y: ctrlKey ? 1 : 0 }[key.toLowerCase()] ?? 0;
}
