// Starts the page, and connects its controls. All that it shows is drawn from the state, so nothing outlives its cause.

import { aboutModel } from "./about.js";
import { Batch } from "./batch.js";
import { dropped, named } from "./dropping.js";
import { counted, element } from "./markup.js";
import { Server } from "./server.js";

const CAMERA_NOTES = {
  dermoscopic: "This model needs a dermatoscope on the camera. A plain photograph gives unreliable results.",
  clinical: "Take a sharp, well-lit close-up, with the lesion in the middle.",
  generated: "This model knows only generated lesions. Even through a dermatoscope, a photograph's result means nothing.",
};
const ANY_CAMERA = "Take it as the model's training images were taken: most models need a dermatoscope on the camera.";
const NAMED_AT_ONCE = 3;

const part = (id) => document.getElementById(id);
const server = new Server(show);
const batch = new Batch(part("results"), server, show);
const drawn = { setup: null, passedOver: [] };
let saved = 0; // the batch's revision that was last downloaded
let unsent = null; // the revision whose download failed

const unsaved = () => batch.busy || (batch.entries.length > 0 && batch.revision !== saved);

function show() {
  const wasOpen = part("unlock").hidden;
  part("unlock").hidden = !server.locked;
  part("connecting").hidden = Boolean(server.setup || server.trouble);
  part("drop").hidden = part("open-about").hidden = server.locked || !server.setup;
  if (server.locked && wasOpen) {
    part("about").close();
    part("wrong-token").hidden = true;
    part("token").value = "";
    part("token").focus();
  }
  if (drawn.setup !== server.setup) showModel((drawn.setup = server.setup));
  if (drawn.passedOver.length !== batch.passedOver.length) showPassedOver((drawn.passedOver = batch.passedOver));
  showProgress(batch);
  showBanners();
}

function showModel(setup) {
  const { model, limits } = setup;
  part("note").textContent = model.note;
  part("camera-note").textContent = CAMERA_NOTES[model.image_kind] ?? ANY_CAMERA;
  part("about-body").replaceChildren(...aboutModel(setup));
  part("files").accept = ["image/*", ...limits.suffixes, ".zip"].join(",");
}

function showPassedOver(names) {
  const [summary, list] = part("passed").children;
  const more = names.length > NAMED_AT_ONCE ? ` and ${(names.length - NAMED_AT_ONCE).toLocaleString("en")} more` : "";
  const first = names.slice(0, NAMED_AT_ONCE).join(", ");
  summary.textContent = `${counted(names.length, "file")} passed over, as masks or not images: ${first}${more}`;
  list.replaceChildren();
  for (const name of names) list.append(element("li", { dir: "auto" }, name));
  part("passed").hidden = !names.length;
}

function showProgress({ entries, done, busy, tally, passedOver }) {
  part("batch").hidden = !entries.length && !passedOver.length;
  part("drop").classList.toggle("compact", !part("batch").hidden);
  say(part("tally"), tally);
  part("tally").ariaBusy = String(busy); // a screen reader speaks the final count, not each step
  part("download").disabled = busy || !entries.length;
  Object.assign(part("progress"), { max: entries.length || 1, value: done, className: busy ? "" : "finished" });
}

function showBanners() {
  const { trouble, locked, slow } = server;
  const { unanswered, earlier, busy, entries, revision } = batch;
  const stale = new Set(earlier);
  for (const entry of entries) entry.card?.classList.toggle("earlier", stale.has(entry));
  const hint = trouble?.status ? "" : " Check that it is still running.";
  const banners = {
    trouble: trouble && !locked && `${trouble.message}${hint} This page keeps trying.`,
    slow: slow && busy && "The server is taking a long time. Still waiting.",
    unanswered: unanswered.length && `No answer for ${counted(unanswered.length, "file")}.`,
    stale: stale.size && `The server now runs another model. The earlier one gave ${counted(stale.size, "result")} here.`,
    unsaved: unsent === revision && entries.length && !busy && "The CSV was not downloaded: the server did not send it.",
  };
  for (const [id, text] of Object.entries(banners)) {
    part(id).hidden = !text;
    say(part(id).firstElementChild, text || "");
  }
  part("stale").lastElementChild.disabled = Boolean(trouble); // results would go, with none in their place
}

/** A screen reader speaks a text again each time that it is set. */
function say(place, text) {
  if (place.textContent !== text) place.textContent = text;
}

async function download() {
  if (server.locked) return part("token").focus();
  const { entries, judged, earlier, revision } = batch;
  // Results keep the columns of the model that gave them, and say so where models are mixed.
  const setups = (judged.length ? judged : entries).map(({ result }) => result.setup);
  const marked = new Set(setups.some(({ edition }) => edition !== setups[0].edition) ? earlier : []);
  const rows = entries.map((entry) => {
    const { prediction } = entry.result;
    return { ...prediction, message: (marked.has(entry) ? "Answered by an earlier model. " : "") + prediction.message };
  });
  try {
    const csv = await server.csv([...new Set(setups.flatMap(({ model }) => model.classes))], rows);
    const href = URL.createObjectURL(csv);
    element("a", { href, download: "predictions.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    [saved, unsent] = [revision, null];
  } catch {
    unsent = revision;
  }
  show();
}

function add(items) {
  if (items.length && server.setup) batch.add(items);
}

async function unlock(token) {
  const wasLocked = server.locked;
  await server.useToken(token);
  if (wasLocked && !server.trouble) batch.resend(batch.unanswered);
}

/** Take the token out of a link such as /#token=…, so that it stays out of bookmarks and screenshots. */
function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  unlock(token);
}

for (const [button, input] of [["choose", "files"], ["photograph", "camera"]]) {
  part(button).onclick = () => part(input).click();
  part(input).onchange = ({ target }) => {
    add(named(target.files));
    target.value = ""; // so that the same file can be chosen again
  };
}
document.onpaste = ({ clipboardData }) => add(named(clipboardData.files));
document.ondragstart = (event) => event.preventDefault(); // a preview must not be dropped in as a new image
document.ondragover = (event) => {
  event.preventDefault();
  part("drop").classList.add("over");
};
document.ondragleave = () => part("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  part("drop").classList.remove("over");
  add(dropped(event.dataTransfer));
};

part("open-about").onclick = () => part("about").showModal();
part("heat").onchange = () => part("results").classList.toggle("plain", !part("heat").checked);
part("order").onchange = () => batch.sortBy(part("order").value);
part("heat").onchange(); // browsers restore controls on reload
part("order").onchange();
part("download").onclick = part("unsaved").lastElementChild.onclick = download;
part("slow").lastElementChild.onclick = () => batch.stopWaiting();
part("unanswered").lastElementChild.onclick = () => (server.locked ? part("token").focus() : batch.resend(batch.unanswered));
part("stale").lastElementChild.onclick = () => batch.resend(batch.earlier);
part("clear").onclick = () => {
  const question = `Clear ${counted(batch.entries.length, "result")}? What has not been downloaded will be lost.`;
  if (unsaved() && !confirm(question)) return;
  batch.clear();
  part("choose").focus();
};
part("unlock").onsubmit = async (event) => {
  event.preventDefault();
  await unlock(part("token").value);
  part("wrong-token").hidden = !server.locked;
};
part("token").oninput = () => (part("wrong-token").hidden = true);
window.onbeforeunload = (event) => void (unsaved() && event.preventDefault());
window.onhashchange = takeTokenFromLink;
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--banners", `${target.offsetHeight}px`);
}).observe(part("banners"));

show();
takeTokenFromLink();
server.watch();
