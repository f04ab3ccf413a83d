// A plain textarea, so that undo, selection and screen readers work, over a coloured copy of its
// text that carries the line numbers and the marks.

import { coloured, el } from "./dom.js";

export class Editor {
  #lines = el("div", { className: "lines", ariaHidden: "true" });
  #painted = [];
  #area;

  constructor(parent, label, text, onEdit, placeholder = "") {
    this.#area = el("textarea", { ariaLabel: label, spellcheck: false, wrap: "off", placeholder });
    this.#area.setAttribute("autocapitalize", "off");
    this.#area.addEventListener("input", () => {
      this.#paint();
      onEdit();
    });
    this.#area.addEventListener("keydown", (event) => this.#keepIndent(event));
    const sheet = el("div", { className: "sheet" }, this.#lines, this.#area);
    this.node = el("div", { className: "editor", tabIndex: -1 }, sheet);
    parent.append(this.node);
    this.text = text;
  }

  get text() {
    return this.#area.value;
  }

  set text(text) {
    this.#area.value = text;
    this.#area.setSelectionRange(0, 0);
    this.#paint();
  }

  mark(diagnostics) {
    for (const line of this.#lines.querySelectorAll(".error, .warning")) line.className = "";
    for (const { line, severity } of diagnostics) {
      this.#lines.children[line - 1]?.classList.add(severity);
    }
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
    // Unlike setRangeText, this keeps the undo history.
    if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }
}
