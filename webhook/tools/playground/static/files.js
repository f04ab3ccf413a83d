// The policy files: an editor for each, a mark on those that differ from the disk, and ways to
// take an edit out of the page. An edit is kept until the disk has the same text.

import { byId, el, notify } from "./dom.js";
import { Editor } from "./editor.js";

export class Files {
  editors = new Map(); // by name
  #onDisk = new Map(); // each file's text as it was loaded; a new file has none
  #editedFrom = new Map(); // for each edited file, what the disk held when the edit began
  #options = new Map();
  #shelf;
  #onEdit;

  constructor(files, shelf, onEdit) {
    [this.#shelf, this.#onEdit] = [shelf, onEdit];
    for (const [name, text] of files) {
      this.add(name, text);
      this.#onDisk.set(name, this.editors.get(name).text); // as the editor has it, without any CR
      this.#mark(name);
    }
    for (const [name, edit] of shelf.entries()) {
      this.#restore(name, edit);
      if (!this.#isEdited(name)) this.#keep(name);
    }
    shelf.watch((name, edit) => {
      this.#restore(name, edit);
      onEdit();
    });
    byId("file").onchange = () => this.open(byId("file").value);
    byId("copy-file").onclick = () => this.#copy(byId("file").value);
    byId("download").onclick = () => this.#download(byId("file").value);
    byId("revert").onclick = () => this.#revert(byId("file").value);
  }

  add(name, text) {
    this.#options.set(name, byId("file").appendChild(new Option(name, name)));
    const editor = new Editor(byId("policy-editors"), `Policy file ${name}`, text, () => this.#typed(name));
    editor.node.hidden = true;
    this.editors.set(name, editor);
    this.#mark(name);
  }

  open(name) {
    byId("file").value = name;
    for (const [other, editor] of this.editors) editor.node.hidden = other !== name;
    this.#mark(name);
  }

  texts() {
    return Object.fromEntries([...this.editors].map(([name, editor]) => [name, editor.text]));
  }

  editedNames() {
    return [...this.editors.keys()].filter((name) => this.#isEdited(name));
  }

  #isEdited(name) {
    return this.editors.get(name).text !== this.#original(name);
  }

  #original(name) {
    return this.#onDisk.get(name) ?? "";
  }

  #mark(name) {
    const isStale = this.#editedFrom.has(name) && this.#editedFrom.get(name) !== this.#original(name);
    const state = isStale ? "edited, and changed on disk since" : "edited";
    this.#options.get(name).text = this.#isEdited(name) ? `● ${name} (${state})` : name;
    if (byId("file").value === name) byId("revert").hidden = !this.#isEdited(name);
  }

  #typed(name) {
    this.#onEdit();
    this.#keep(name);
  }

  #keep(name) {
    const from = this.#editedFrom.get(name) ?? this.#original(name);
    const edit = this.#isEdited(name) && { text: this.editors.get(name).text, from };
    if (edit) this.#editedFrom.set(name, from);
    else this.#editedFrom.delete(name);
    this.#shelf.put(name, edit);
    this.#mark(name);
  }

  /** Show an edit that an earlier tab made, or another open one. With none, show the disk's text. */
  #restore(name, edit) {
    if (!this.editors.has(name)) this.add(name, "");
    this.editors.get(name).replace(edit?.text ?? this.#original(name));
    if (edit) this.#editedFrom.set(name, edit.from);
    else this.#editedFrom.delete(name);
    this.#mark(name);
  }

  #revert(name) {
    this.editors.get(name).replace(this.#original(name));
    this.editors.get(name).goTo(1, 1);
    this.#typed(name);
    notify(`Reverted ${name}. Ctrl+Z brings your edit back.`);
  }

  async #copy(name) {
    try {
      await navigator.clipboard.writeText(this.editors.get(name).text);
      notify(`Copied ${name}.`);
    } catch {
      notify("The browser refused the clipboard. Use Download.");
    }
  }

  #download(name) {
    const href = URL.createObjectURL(new Blob([this.editors.get(name).text], { type: "application/yaml" }));
    el("a", { href, download: name.split("/").at(-1) }).click();
    URL.revokeObjectURL(href);
  }
}
