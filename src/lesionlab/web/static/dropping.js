// The files in a drop, with folders opened.

/** [name, file] pairs. Of a folder, only the visible files with one of `suffixes` are taken. */
export async function droppedFiles(transfer, suffixes) {
  // The browser empties `transfer` at the first await.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? imagesIn(entry, suffixes) : [[file.name, file]];
  });
  return (await Promise.all(found)).flat();
}

async function imagesIn(folder, suffixes) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await new Promise((give, fail) => reader.readEntries(give, fail))).length; ) entries.push(...some);
  const found = [];
  for (const entry of entries.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory) found.push(...(await imagesIn(entry, suffixes)));
    else if (suffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix)))
      found.push([entry.fullPath.slice(1), await new Promise((give, fail) => entry.file(give, fail))]);
  }
  return found;
}
