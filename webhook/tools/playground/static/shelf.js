// Keep what the user types in the browser's local storage, so that it outlasts the tab.

const unkept = new Set(); // the keys of what the browser refused to store

addEventListener("beforeunload", (event) => {
  if (unkept.size) event.preventDefault();
});

/** Named values of one kind, for one folder of policies. */
export class Shelf {
  #prefix;
  #onRefused;

  constructor(source, kind, onRefused) {
    this.#prefix = JSON.stringify(["nova-admission", source, kind]);
    this.#onRefused = onRefused;
  }

  entries() {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
      return keys.sort().map((key) => [key.slice(this.#prefix.length), JSON.parse(localStorage[key])]);
    } catch {
      return []; // storage is switched off, which `put` reports
    }
  }

  /** With no value, the name is removed. */
  put(name, value) {
    const key = this.#prefix + name;
    unkept.delete(key);
    try {
      if (value) localStorage.setItem(key, JSON.stringify(value));
      else localStorage.removeItem(key);
    } catch {
      if (!value) return;
      unkept.add(key);
      this.#onRefused();
    }
  }

  /** Call `listener` with the name and the new value whenever another tab puts one. */
  watch(listener) {
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.#prefix)) listener(key.slice(this.#prefix.length), JSON.parse(newValue));
    });
  }
}
