// The images on the page: those waiting, those answered, and their order.

import { isZip, openFolder, openZip } from "./dropping.js";
import { counted } from "./markup.js";
import { KINDS, NOT_ASSESSED, kindOf, resultCard } from "./result.js";
import { Refusal } from "./server.js";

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
  entries = []; // items with {place, alone, result, card}, in the order added
  passedOver = []; // names
  revision = 0; // rises with each new result
  #waiting = [];
  #shown = [];
  #running = new Set();
  #order = "malignancy";
  #stop = new AbortController();

  constructor(list, server, onChange) {
    Object.assign(this, { list, server, onChange });
  }

  get done() {
    return this.#shown.length;
  }

  get busy() {
    return this.done < this.entries.length;
  }

  get unanswered() {
    return this.#shown.filter(({ result }) => kindOf(result) === "unanswered");
  }

  /** Those that a model has looked at. */
  get judged() {
    return this.#shown.filter(({ result }) => ["ok", "unfamiliar"].includes(result.prediction.status));
  }

  /** Those judged by a model that the server no longer runs. */
  get earlier() {
    return this.judged.filter(({ result }) => result.setup.edition !== this.server.setup.edition);
  }

  get tally() {
    const kinds = this.#shown.map(({ result }) => kindOf(result));
    const counts = RANKS.map((kind) => [kinds.filter((each) => each === kind).length, KINDS[kind][2]]);
    const parts = counts.filter(([count]) => count).map(([count, words]) => `${count.toLocaleString("en")} ${words}`);
    const all = counted(this.entries.length, "image");
    const opening = [...this.#running].find((entry) => entry.folder || isZip(entry));
    const start = this.busy ? `${this.done.toLocaleString("en")} of ${all} done` : all;
    return opening ? `Opening ${opening.name}…` : parts.length ? `${start}: ${parts.join(", ")}` : start;
  }

  add(items) {
    for (const card of this.list.querySelectorAll(".latest")) card.classList.remove("latest");
    this.#splice(this.entries.length, 0, items.map((item) => ({ ...item, alone: items.length === 1 })));
    this.#advance();
  }

  sortBy(order) {
    this.#order = order;
    this.#shown.sort((one, other) => this.#compare(one, other));
    this.list.replaceChildren(...this.#shown.map(({ card }) => card));
  }

  resend(entries) {
    const again = new Set(entries);
    this.#shown = this.#shown.filter((entry) => !again.has(entry));
    for (const { card } of again) card.remove();
    this.#waiting = [...this.#waiting, ...again];
    this.#advance();
  }

  /** Give up on all that has no result yet. It can be sent again. */
  stopWaiting() {
    for (const entry of this.#abandon()) this.#show(entry, this.#without("unanswered", "The wait was stopped."));
    this.onChange();
  }

  clear() {
    this.#abandon();
    [this.entries, this.passedOver, this.#shown] = [[], [], []];
    this.list.replaceChildren();
    this.onChange();
  }

  #abandon() {
    const abandoned = [...this.#running, ...this.#waiting];
    this.#stop.abort();
    [this.#stop, this.#running, this.#waiting] = [new AbortController(), new Set(), []];
    return abandoned;
  }

  #splice(start, count, added) {
    this.entries = [...this.entries.slice(0, start), ...added, ...this.entries.slice(start + count)];
    this.entries.forEach((entry, place) => (entry.place = place));
    this.#waiting = count ? [...added, ...this.#waiting] : [...this.#waiting, ...added];
  }

  #compare(one, other) {
    return ORDERS[this.#order](one, other) || one.place - other.place;
  }

  #advance() {
    // A zip goes alone, since it may take all of the server's room.
    const fits = (entry) => !this.#running.size || ![entry, ...this.#running].some(isZip);
    while (this.#running.size < AT_ONCE && this.#waiting.length && fits(this.#waiting[0])) {
      this.#send(this.#waiting.shift());
    }
    this.onChange();
  }

  async #send(entry) {
    const { signal } = this.#stop;
    this.#running.add(entry);
    const { result, items, others = [] } = await this.#ask(entry, signal).catch((error) => this.#failure(entry, error));
    if (signal.aborted) return;
    this.#running.delete(entry);
    this.passedOver = this.passedOver.concat(others);
    result ? this.#show(entry, result) : this.#splice(entry.place, 1, items);
    this.#advance();
  }

  /** The entry's {result}, or the {items} that take its place; and the {others} that were passed over. */
  async #ask(entry, signal) {
    const { bytes, tooLarge } = this.server.setup.limits;
    const unreadable = (why) => ({ result: this.#without("unreadable", why) });
    if (entry.problem) return unreadable(entry.problem);
    if (entry.file?.size > bytes) {
      const zipTooLarge = `The zip is over the limit of ${bytes / 1e6} MB. Unpack it, and add the folder.`;
      return unreadable(isZip(entry) ? zipTooLarge : tooLarge);
    }
    if (entry.folder || isZip(entry)) {
      const { items, others, problem } = await (entry.folder ? openFolder : openZip)(entry, this.server, signal);
      return { others, ...(items.length ? { items } : unreadable(problem ?? "It holds no images.")) };
    }
    const result = await this.server.classify(entry.file, Boolean(entry.found), signal);
    return result ? { result } : { items: [], others: [entry.name] };
  }

  async #failure({ file }, error) {
    // To `fetch`, a file that has gone from the disk looks like a server that has.
    const gone = await file?.slice(0, 1).arrayBuffer().then(() => false, () => true);
    if (error instanceof Refusal && !gone) return { result: this.#without("unanswered", error.message) };
    return { result: this.#without("unreadable", "The browser cannot open it. If it was moved, add it again.") };
  }

  #without(status, cause) {
    const message = status === "unanswered" ? `${cause} ${NOT_ASSESSED}` : cause;
    const nothing = { diagnosis: null, probabilities: {}, candidates: [], malignant: null, refer: null };
    return { prediction: { status, message, ...nothing }, setup: this.server.setup };
  }

  #show(entry, result) {
    result.prediction.image = entry.name; // browsers escape some characters of a name that they send
    Object.assign(entry, { result, card: resultCard(result) });
    const after = this.#shown.findLastIndex((shown) => this.#compare(shown, entry) < 0);
    this.list.insertBefore(entry.card, this.#shown[after + 1]?.card ?? null);
    this.#shown.splice(after + 1, 0, entry);
    this.revision++;
    // Sorting may put a new photograph's result below an old one's, which must not be taken for it.
    if (entry.alone && entry === this.entries.at(-1)) {
      entry.card.classList.toggle("latest", this.entries.length > 1);
      entry.card.scrollIntoView({ block: "nearest" });
    }
  }
}
