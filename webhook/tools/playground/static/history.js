// What one editor can undo. The browser's own history is shared by all the fields of a page, so it
// would change text that is out of sight, or mix one request into another.

const MAX_STEPS = 500;

export class History {
  #states;
  #at = 0;
  #run = ""; // the kind of the last edit, if another of that kind may join its step

  constructor(text) {
    this.#states = [{ text, caret: 0 }];
  }

  /** Edits in a row with the same `run`, such as the letters of a word, are undone together. */
  record(text, caret, run = "") {
    if (!run || run !== this.#run) this.#at++;
    this.#states.splice(this.#at, Infinity, { text, caret });
    this.#run = run;
    if (this.#states.length > MAX_STEPS) {
      this.#states.shift();
      this.#at--;
    }
  }

  /** Go back (-1) or forward (1). Gives the text and the caret there, or nothing at either end. */
  step(direction) {
    const [left, state] = [this.#states[this.#at], this.#states[this.#at + direction]];
    if (!state) return undefined;
    this.#at += direction;
    this.#run = "";
    const caret = direction > 0 ? state.caret : left.caret + state.text.length - left.text.length;
    return { text: state.text, caret: Math.max(caret, 0) };
  }
}
