// What is added to the page, as items: {name, file} or {name, folder}. Folders and zips open to more items.

export const named = (files) => [...files].map((file) => ({ name: file.name, file }));

export const isZip = ({ name, file }) => file && /\.zip$/i.test(name);

export function dropped(transfer) {
  return [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? { name: entry.name, folder: entry } : { name: file.name, file };
    });
}

/** A folder's {items, others}: what to send, and the names that are passed over. The server has the rules. */
export async function openFolder({ name, folder }, server, signal) {
  const found = (await entriesUnder(folder, "")).sort((one, other) => (one.path < other.path ? -1 : 1));
  const verdicts = await server.sift(found.map(({ path }) => path), signal);
  const open = ({ path, entry }) =>
    new Promise((give, fail) => entry.file(give, fail)).then(
      (file) => ({ name: `${name}/${path}`, file, found: true }),
      () => ({ name: `${name}/${path}`, problem: "The browser cannot open it." }),
    );
  // A folder that could not be listed is never passed over: it may hold images.
  const judged = (verdict) => found.filter(({ entry }, at) => (entry.isDirectory ? "send" : verdicts[at]) === verdict);
  const others = judged("pass").map(({ path }) => `${name}/${path}`);
  return { items: await Promise.all(judged("send").map(open)), others };
}

/** A zip's {items, others, problem}. */
export async function openZip({ name, file }, server, signal) {
  const { images, files, others, problem } = await server.unzip(file, signal);
  const item = (path, at) => ({ name: `${name}/${path}`, [files[at] instanceof File ? "file" : "problem"]: files[at] });
  return { items: images.map(item), others: others.map((path) => `${name}/${path}`), problem };
}

/** Each file's {path, entry}, and those of the folders that cannot be listed. */
async function entriesUnder(folder, prefix) {
  const reader = folder.createReader();
  const readSome = () => new Promise((give, fail) => reader.readEntries(give, fail));
  const entries = [];
  for (let some = await readSome(); some.length; some = await readSome()) entries.push(...some);
  const under = (entry) => {
    const itself = { path: prefix + entry.name, entry };
    return entry.isDirectory ? entriesUnder(entry, `${itself.path}/`).catch(() => itself) : itself;
  };
  return (await Promise.all(entries.filter(({ name }) => !name.startsWith(".")).map(under))).flat();
}
