// Starts the page, and connects its controls.

import { aboutModel } from "./about.js";
import { Batch } from "./batch.js";
import { droppedFiles } from "./dropping.js";
import { element } from "./markup.js";
import { ask, askWith, keepToken, takeTokenFromLink } from "./server.js";

const CAMERA_NOTES = {
  dermoscopic: "This model needs a dermatoscope on the camera. A plain photograph gives unreliable results.",
  clinical: "Take a sharp, well-lit close-up, with the lesion in the middle.",
  generated: "This model knows only generated lesions. Even through a dermatoscope, a photograph's result means nothing.",
};
const ANY_CAMERA = "Take it as the model's training images were taken: most models need a dermatoscope on the camera.";

const part = (id) => document.getElementById(id);
const named = (files) => [...files].map((file) => [file.name, file]);

function report(problem = "") {
  Object.assign(part("problem"), { textContent: problem, hidden: !problem });
}

async function start() {
  takeTokenFromLink();
  try {
    const [model, limits] = await Promise.all(["model", "page/limits"].map(async (path) => (await ask(path)).json()));
    part("unlock").hidden = true;
    report();
    open(model, limits);
  } catch (error) {
    if (error.status !== 401) return report(error.message);
    part("unlock").hidden = false;
    if (part("token").value) report("That is not this server's token.");
    part("token").focus();
  }
}

function open(model, limits) {
  const batch = new Batch(part("results"), model, limits, () => showProgress(batch));
  part("note").textContent = model.note;
  part("camera-note").textContent = CAMERA_NOTES[model.image_kind] ?? ANY_CAMERA;
  part("about-body").replaceChildren(...aboutModel(model));
  part("drop").hidden = part("open-about").hidden = false;
  part("open-about").onclick = () => part("about").showModal();
  acceptImages(batch, limits);

  part("heat").onchange = () => part("results").classList.toggle("plain", !part("heat").checked);
  part("order").onchange = () => batch.sortBy(part("order").value);
  part("heat").onchange(); // browsers restore controls on reload
  part("order").onchange();
  part("download").onclick = () => download(batch).catch((error) => report(error.message));
  part("clear").onclick = () => {
    batch.clear();
    part("choose").focus();
  };
}

function acceptImages(batch, { suffixes }) {
  const add = (namedFiles) => {
    report();
    batch.add(namedFiles);
  };
  part("files").accept = ["image/*", ...suffixes].join(",");
  for (const [button, input] of [["choose", "files"], ["photograph", "camera"]]) {
    part(button).onclick = () => part(input).click();
    part(input).onchange = ({ target }) => {
      add(named(target.files));
      target.value = ""; // so that the same file can be chosen again
    };
  }
  document.onpaste = ({ clipboardData }) => clipboardData.files.length && add(named(clipboardData.files));
  document.ondragstart = (event) => event.preventDefault(); // a preview must not be dropped in as a new image
  document.ondragover = (event) => {
    event.preventDefault();
    part("drop").classList.add("over");
  };
  document.ondragleave = () => part("drop").classList.remove("over");
  document.ondrop = async (event) => {
    event.preventDefault();
    part("drop").classList.remove("over");
    const found = await droppedFiles(event.dataTransfer).catch(() => []);
    found.length ? add(found) : report("No image could be read from what was dropped. Try “Choose images”.");
  };
}

function showProgress({ entries, done, tally }) {
  const busy = done < entries.length;
  part("batch").hidden = !entries.length;
  part("drop").classList.toggle("compact", entries.length > 0);
  part("tally").textContent = tally;
  part("tally").ariaBusy = String(busy); // a screen reader speaks the final count, not each step
  part("download").disabled = busy;
  Object.assign(part("progress"), { max: entries.length || 1, value: done, className: busy ? "" : "finished" });
}

async function download({ entries }) {
  const csv = await askWith("page/csv", entries.map(({ result }) => result.prediction));
  const href = URL.createObjectURL(await csv.blob());
  element("a", { href, download: "predictions.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

part("unlock").onsubmit = (event) => {
  event.preventDefault();
  keepToken(part("token").value);
  start();
};
window.onhashchange = () => part("drop").hidden ? start() : takeTokenFromLink();
start();
