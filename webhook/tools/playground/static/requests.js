// The request with its caller, server and facts. An example never changes: the first edit to one
// makes a draft of it, and every draft is kept until the user deletes it.

import { byId, el, notify } from "./dom.js";
import { Editor } from "./editor.js";

const sameJson = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Requests {
  request = new Editor(byId("request-editor"), "Request", "", () => this.#typed());
  facts = new Editor(byId("facts-editor"), "Facts", "", () => this.#typed(), "flavors: [...]");
  #group = el("optgroup", { label: "Your requests" });
  #drafts = new Map(); // by id, which is also the value of its option
  #examples;
  #callers = [];
  #shelf;
  #onEdit;

  constructor({ examples, callers, servers }, shelf, onEdit) {
    [this.#shelf, this.#onEdit] = [shelf, onEdit];
    this.#examples = examples.map((example) => ({ ...example, caller: callers[example.caller] }));
    for (const caller of callers) this.#placeOf(caller);
    byId("servers").append(...servers.map(([id, name]) => new Option(name, id)));
    byId("example").append(this.#group);
    let group;
    examples.forEach(({ group: label, name }, index) => {
      if (group?.label !== label) group = byId("example").appendChild(el("optgroup", { label }));
      group.append(new Option(name, index));
    });
    for (const [id, draft] of shelf.entries()) this.#drafts.set(id, draft);
    this.#pick(this.#latest());

    byId("example").onchange = () => this.#pick(byId("example").value);
    byId("caller").onchange = byId("server").oninput = () => this.#typed();
    byId("delete").onclick = () => this.#delete(byId("example").value);
    shelf.watch((id, draft) => this.#changedElsewhere(id, draft));
  }

  /** What the server needs in order to judge it. */
  question() {
    const { caller, ...texts } = this.#shown();
    return { ...texts, caller: caller.caller };
  }

  #shown() {
    const caller = this.#callers[byId("caller").value];
    return { request: this.request.text, facts: this.facts.text, server: byId("server").value, caller };
  }

  /** A draft holds its whole caller, which the list may have in another place by now, or lack. */
  #placeOf(caller) {
    const place = this.#callers.findIndex((each) => sameJson(each.caller, caller.caller));
    if (place >= 0) return place;
    byId("caller").append(new Option(caller.label, this.#callers.length));
    return this.#callers.push(caller) - 1;
  }

  #latest() {
    const [latest] = [...this.#drafts].sort(([, a], [, b]) => b.editedAt - a.editedAt);
    return latest?.[0] ?? "0";
  }

  #pick(value) {
    const picked = this.#drafts.get(value) ?? this.#examples[value];
    this.#list(value);
    this.request.text = picked.request;
    this.facts.text = picked.facts;
    byId("facts").open = Boolean(picked.facts);
    byId("server").value = picked.server ?? "";
    byId("caller").value = this.#placeOf(picked.caller);
    this.#onEdit();
  }

  #list(selected) {
    const drafts = [...this.#drafts].sort(([, a], [, b]) => a.number - b.number);
    const label = ({ number }) => (number > 1 ? `Your request ${number}` : "Your request");
    this.#group.replaceChildren(...drafts.map(([id, draft]) => new Option(label(draft), id)));
    this.#group.hidden = !drafts.length;
    byId("example").value = selected;
    byId("delete").hidden = !this.#drafts.has(selected);
  }

  #typed() {
    const id = this.#drafts.has(byId("example").value) ? byId("example").value : crypto.randomUUID();
    const number = this.#drafts.get(id)?.number ?? this.#nextNumber();
    this.#onEdit();
    this.#keep(id, { ...this.#shown(), number, editedAt: Date.now() });
    this.#list(id);
  }

  #nextNumber() {
    return 1 + Math.max(0, ...[...this.#drafts.values()].map(({ number }) => number));
  }

  #keep(id, draft) {
    this.#drafts.set(id, draft);
    this.#shelf.put(id, draft);
  }

  #delete(id) {
    const draft = this.#drafts.get(id);
    this.#drafts.delete(id);
    this.#shelf.put(id);
    this.#pick(this.#latest());
    const onclick = () => {
      this.#keep(id, { ...draft, number: this.#nextNumber() });
      this.#pick(id);
    };
    notify("Deleted the request. ", el("button", { type: "button", className: "link", onclick }, "Undo"));
  }

  /** If another tab changed the draft that is open here, this tab's version becomes a new one. */
  #changedElsewhere(id, draft) {
    let selected = byId("example").value;
    if (id === selected) {
      selected = crypto.randomUUID();
      this.#drafts.set(selected, { ...this.#drafts.get(id), number: this.#nextNumber() });
    }
    if (draft) this.#drafts.set(id, draft);
    else this.#drafts.delete(id);
    this.#list(selected);
  }
}
