// Requests to the server that gave out this page, and what is known of that server now.

const BUSY_TRIES = 8;
const WATCH_MS = 3000; // between two looks at the server
const PATIENCE_MS = 10_000;

const UNREACHED = "The server could not be reached.";
const SILENT = "The server did not answer.";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export class Server {
  setup = null; // {model, limits, datasetNames, edition}, as last seen
  trouble = null; // the Refusal of the last look at it
  #looking = null;
  #overdue = new Set(); // requests that have waited for long

  constructor(onChange) {
    this.onChange = onChange;
  }

  get locked() {
    return this.trouble?.status === 401;
  }

  get slow() {
    return this.#overdue.size > 0;
  }

  /** Keep looking, so that a server that stops, comes back or restarts as another is noticed. */
  watch() {
    const look = () => document.hidden || this.look();
    setInterval(look, WATCH_MS);
    document.addEventListener("visibilitychange", look);
    this.look();
  }

  look() {
    this.#looking ??= this.#look().finally(() => {
      this.#looking = null;
      this.onChange();
    });
    return this.#looking;
  }

  async useToken(token) {
    sessionStorage.setItem("token", token.trim().replace(/[^!-~]/g, "?")); // a header can hold no other character
    await this.#lookAfresh();
  }

  /** One file's {prediction, preview, heatmap, setup}. Null for one `found` in a folder that is no image after all. */
  async classify(file, found, signal) {
    for (;;) {
      const { setup } = this;
      const options = { body: form(file), headers: { "If-Match": setup.edition }, signal };
      try {
        const [result] = await this.#post(`page/results?found=${found}`, options, "json");
        return result && { ...result, setup };
      } catch (error) {
        if (error.status !== 412 || this.setup === setup) throw error;
      }
    }
  }

  /** A zip's {images, others, problem}, and `files`: for each of the images a File, or why it cannot be read. */
  async unzip(file, signal) {
    const parts = await this.#post("page/zip", { body: form(file), signal }, "formData");
    return { ...JSON.parse(parts.get("listing")), files: parts.getAll("image") };
  }

  /** "send", "pass" or "clutter" for each path in a folder. */
  sift(names, signal) {
    return this.#post("page/folder", { ...json(names), signal }, "json");
  }

  csv(classes, rows) {
    return this.#post("page/csv", { ...json({ classes, rows }), signal: deadline(3 * PATIENCE_MS) }, "blob");
  }

  /** A look that is under way may have begun before what is to be seen. */
  async #lookAfresh() {
    await this.#looking;
    await this.look();
  }

  async #look() {
    const headers = this.setup ? { "If-None-Match": this.setup.edition } : {};
    try {
      this.setup = (await ask("page/setup", { headers, signal: deadline(PATIENCE_MS) }, "json")) ?? this.setup;
      this.trouble = null;
    } catch (error) {
      this.trouble = error;
    }
  }

  /** As `ask`, after waiting out a busy server. A failure is looked into before it is thrown. */
  async #post(path, options, as) {
    const timer = setTimeout(() => {
      this.#overdue.add(timer);
      this.onChange();
    }, PATIENCE_MS);
    try {
      for (let tries = 1; ; tries++) {
        try {
          return await ask(path, { method: "POST", ...options }, as);
        } catch (error) {
          if (error.status !== 503 || tries === BUSY_TRIES) throw error;
        }
        await pause(1000 * tries, options.signal);
      }
    } catch (error) {
      if (!options.signal.aborted) await this.#lookAfresh();
      throw error;
    } finally {
      clearTimeout(timer);
      if (this.#overdue.delete(timer)) this.onChange();
    }
  }
}

/** The response's body, read `as` "json", "blob" or "formData"; null if it is unchanged. All else is a Refusal. */
async function ask(path, options, as) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const fail = (message) => () => {
    throw options.signal.reason ?? new Refusal(message);
  };
  const response = await fetch(path, { ...options, headers }).catch(fail(UNREACHED));
  if (response.status === 304) return null;
  if (response.ok) return response[as]().catch(fail("The server's answer was cut off."));
  if (response.status === 401) throw new Refusal("The server asked for its token.", 401);
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `The server failed, with status ${response.status}.`, response.status);
}

function deadline(ms) {
  const control = new AbortController();
  setTimeout(() => control.abort(new Refusal(SILENT)), ms);
  return control.signal;
}

function pause(ms, signal) {
  return new Promise((resume) => {
    setTimeout(resume, ms);
    signal.addEventListener("abort", resume, { once: true });
  });
}

function form(file) {
  const body = new FormData();
  body.append("images", file);
  return body;
}

function json(value) {
  return { body: JSON.stringify(value), headers: { "Content-Type": "application/json" } };
}
