// Requests to the server that gave out this page.

const BUSY_TRIES = 8;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function keepToken(token) {
  sessionStorage.setItem("token", token.trim());
}

/** Take the token out of a link such as /#token=…, so that it stays out of bookmarks and screenshots. */
export function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname);
}

/** The response, after waiting out a busy server. Anything but success is a Refusal. */
export async function ask(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  for (let tries = 1; ; tries++) {
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Refusal("The request did not reach the server. Check that it is still running.");
    });
    if (response.ok) return response;
    if (response.status !== 503 || tries === BUSY_TRIES) {
      const { detail } = await response.json().catch(() => ({}));
      throw new Refusal(detail ?? `The server failed, with status ${response.status}.`, response.status);
    }
    await new Promise((resume) => setTimeout(resume, 1000 * tries));
  }
}

/** One file's {prediction, preview, heatmap}. */
export async function classify(file, signal) {
  const body = new FormData();
  body.append("images", file);
  const response = await ask("page/results", { method: "POST", body, signal });
  return (await response.json())[0];
}

export function askWith(path, json) {
  return ask(path, { method: "POST", body: JSON.stringify(json), headers: { "Content-Type": "application/json" } });
}
