// The images on the page: those waiting, those answered, and their order.

import { counted } from "./markup.js";
import { KINDS, kindOf, resultCard } from "./result.js";
import { classify } from "./server.js";

const AT_ONCE = 4;
const RANKS = Object.keys(KINDS);
const names = new Intl.Collator(undefined, { numeric: true });

const ORDERS = {
  added: () => 0,
  name: (one, other) => names.compare(one.name, other.name),
  // An image without an answer must not sink below those that were not flagged.
  malignancy: ({ result: one }, { result: other }) =>
    RANKS.indexOf(kindOf(one)) - RANKS.indexOf(kindOf(other)) || other.prediction.malignant - one.prediction.malignant,
};

export class Batch {
  entries = []; // {name, file, place, alone, result, card}, in the order added
  #waiting = [];
  #shown = [];
  #running = 0;
  #order = "malignancy";
  #stop = new AbortController();

  constructor(list, model, limits, onChange) {
    Object.assign(this, { list, model, limits, onChange });
  }

  get done() {
    return this.#shown.length;
  }

  get tally() {
    const kinds = this.#shown.map(({ result }) => kindOf(result));
    const counts = RANKS.map((kind) => [kinds.filter((each) => each === kind).length, KINDS[kind][2]]);
    const parts = counts.filter(([count]) => count).map(([count, words]) => `${count.toLocaleString("en")} ${words}`);
    const all = counted(this.entries.length, "image");
    const start = this.done < this.entries.length ? `${this.done.toLocaleString("en")} of ${all} done` : all;
    return parts.length ? `${start}: ${parts.join(", ")}` : start;
  }

  add(namedFiles) {
    for (const card of this.list.querySelectorAll(".latest")) card.classList.remove("latest");
    for (const [name, file] of namedFiles) {
      const entry = { name, file, place: this.entries.length, alone: namedFiles.length === 1 };
      this.entries.push(entry);
      this.#waiting.push(entry);
    }
    this.#advance();
  }

  sortBy(order) {
    this.#order = order;
    this.#shown.sort((one, other) => this.#compare(one, other));
    this.list.replaceChildren(...this.#shown.map(({ card }) => card));
  }

  clear() {
    this.#stop.abort();
    this.#stop = new AbortController();
    [this.entries, this.#waiting, this.#shown] = [[], [], []];
    this.list.replaceChildren();
    this.onChange();
  }

  #compare(one, other) {
    return ORDERS[this.#order](one, other) || one.place - other.place;
  }

  #advance() {
    while (this.#running < AT_ONCE && this.#waiting.length) this.#send(this.#waiting.shift());
    this.onChange();
  }

  async #send(entry) {
    const { signal } = this.#stop;
    this.#running++;
    entry.result =
      entry.file.size > this.limits.bytes
        ? unanswered(this.limits.tooLarge)
        : await classify(entry.file, signal).catch((error) => ({ ...unanswered(error.message), failed: true }));
    entry.result.prediction.image = entry.name; // browsers escape some characters of a name that they send
    await Promise.resolve(); // lets `advance` finish its loop before it is called again
    this.#running--;
    if (!signal.aborted) this.#show(entry);
    this.#advance();
  }

  #show(entry) {
    entry.card = resultCard(entry.result, this.model, () => this.#retryFailed());
    const after = this.#shown.findLastIndex((shown) => this.#compare(shown, entry) < 0);
    this.list.insertBefore(entry.card, this.#shown[after + 1]?.card ?? null);
    this.#shown.splice(after + 1, 0, entry);
    // Sorting may put a new photograph's result below an old one's, which must not be taken for it.
    if (entry.alone && entry === this.entries.at(-1)) {
      entry.card.classList.toggle("latest", this.entries.length > 1);
      entry.card.scrollIntoView({ block: "nearest" });
    }
  }

  #retryFailed() {
    const failed = this.#shown.filter(({ result }) => result.failed);
    this.#shown = this.#shown.filter(({ result }) => !result.failed);
    for (const { card } of failed) card.remove();
    this.#waiting.push(...failed);
    this.#advance();
  }
}

function unanswered(message) {
  const nothing = { diagnosis: null, probabilities: {}, candidates: [], malignant: null, refer: null };
  return { prediction: { status: "unreadable", message, ...nothing } };
}
