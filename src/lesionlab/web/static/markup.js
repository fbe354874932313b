// Building the page. Strings only ever become text, never HTML.

/** An element. Children that are null, false or undefined are left out. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** A share as a whole percentage. A model is never certain, so neither is this. */
export function chance(share) {
  return share < 0.005 ? "<1%" : share >= 0.995 ? ">99%" : percent(share);
}

export function percent(share) {
  return `${Math.round(share * 100)}%`;
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
