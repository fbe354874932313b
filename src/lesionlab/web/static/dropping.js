// The files in a drop, with folders opened.

import { askWith } from "./server.js";

/** [name, file] pairs. Of a folder, only the images are taken, as `predict` takes them. */
export async function droppedFiles(transfer) {
  // The browser empties `transfer` at the first await.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? imagesIn(entry) : [[file.name, file]];
  });
  return (await Promise.all(found)).flat();
}

async function imagesIn(folder) {
  const entries = (await entriesUnder(folder)).sort((one, other) => (one.fullPath < other.fullPath ? -1 : 1));
  const names = entries.map(({ fullPath }) => fullPath.slice(folder.fullPath.length + 1));
  const wanted = await (await askWith("page/images", names)).json();
  const open = async (entry) => [entry.fullPath.slice(1), await new Promise((give, fail) => entry.file(give, fail))];
  return Promise.all(entries.filter((_, place) => wanted[place]).map(open));
}

async function entriesUnder(folder) {
  const reader = folder.createReader();
  const readSome = () => new Promise((give, fail) => reader.readEntries(give, fail));
  const entries = [];
  for (let some = await readSome(); some.length; some = await readSome()) entries.push(...some);
  const visible = entries.filter(({ name }) => !name.startsWith("."));
  return (await Promise.all(visible.map((entry) => (entry.isDirectory ? entriesUnder(entry) : entry)))).flat();
}
