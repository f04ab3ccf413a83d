// The policy files: an editor for each, a mark on those that differ from the disk, and ways to
// take an edit out of the page.

import { byId, el } from "./dom.js";
import { Editor } from "./editor.js";

export class Files {
  editors = new Map(); // by name
  #onDisk = new Map(); // each file's text as it was loaded; a new file has none
  #onEdit;

  constructor(onEdit) {
    this.#onEdit = onEdit;
    byId("file").onchange = () => this.open(byId("file").value);
    byId("copy-file").onclick = () => this.#copy(byId("file").value);
    byId("download").onclick = () => this.#download(byId("file").value);
  }

  add(name, text, { isNew = false } = {}) {
    const option = byId("file").appendChild(new Option(name, name));
    const mark = () => (option.text = this.#isEdited(name) ? `● ${name} (edited)` : name);
    const editor = new Editor(byId("policy-editors"), `Policy file ${name}`, text, () => {
      mark();
      this.#onEdit();
    });
    this.editors.set(name, editor);
    if (!isNew) this.#onDisk.set(name, editor.text); // as the editor has it, without any CR
    mark();
  }

  open(name) {
    byId("file").value = name;
    for (const [other, editor] of this.editors) editor.node.hidden = other !== name;
  }

  texts() {
    return Object.fromEntries([...this.editors].map(([name, editor]) => [name, editor.text]));
  }

  editedNames() {
    return [...this.editors.keys()].filter((name) => this.#isEdited(name));
  }

  #isEdited(name) {
    return this.editors.get(name).text !== this.#onDisk.get(name);
  }

  async #copy(name) {
    try {
      await navigator.clipboard.writeText(this.editors.get(name).text);
      byId("notice").textContent = `Copied ${name}.`;
    } catch {
      byId("notice").textContent = "The browser refused the clipboard. Use Download.";
    }
  }

  #download(name) {
    const href = URL.createObjectURL(new Blob([this.editors.get(name).text], { type: "application/yaml" }));
    el("a", { href, download: name.split("/").at(-1) }).click();
    URL.revokeObjectURL(href);
  }
}
