// "About this model", from the card.

import { chance, counted, element, percent } from "./markup.js";

const MALIGNANCY = new Map([[true, "Malignant"], [false, "Not malignant"]]);

export function aboutModel(model) {
  const sections = [scores, classes, reading, origin].flatMap((section) => section(model));
  return [element("p", { className: "lead" }, model.note), ...sections];
}

function scores(model) {
  const { test } = model.scores;
  const heading = element("h3", {}, "How well it did");
  if (!test) return [heading, element("p", {}, "This model carries no test score.")];
  const measures = [
    ["Balanced accuracy", test.balanced_accuracy],
    ["Malignant lesions referred", test.referral?.sensitivity],
    ["Benign lesions not referred", test.referral?.specificity],
    ["Candidates held the true class", test.coverage],
  ];
  const tiles = measures
    .filter(([, score]) => score)
    .map(([name, { value, low, high }]) => {
      const interval = element("small", {}, `${percent(low)} to ${percent(high)}`);
      return element("li", {}, element("b", {}, percent(value)), name, interval);
    });
  const method =
    `On ${counted(test.images, "image")} of lesions that it was not trained on, with 95% intervals. ` +
    "With other cameras, clinics or skin types it may do much worse.";
  return [heading, element("ul", { className: "tiles" }, ...tiles), element("p", {}, method)];
}

function classes(model) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = model.classes.map((code) => {
    const found = model.scores.test?.per_class?.[code]?.sensitivity;
    const counts = MALIGNANCY.get(model.malignancy[code]) ?? "Unknown";
    return row("td", model.names[code], counts, chance(model.class_mix[code]), found ? percent(found.value) : "–");
  });
  const head = element("thead", {}, row("th", "Class", "Counts as", "Share of training", "Found in the test"));
  return [
    element("h3", {}, "What it knows"),
    element("div", { className: "scroll" }, element("table", {}, head, element("tbody", {}, ...rows))),
    element("p", {}, "Any other condition is taken for one of these, or called unfamiliar."),
  ];
}

function reading({ thresholds, prevalence, calibrated, names }) {
  const named = (codes) => codes.map((code) => names[code]).join(", ");
  const mix = Object.entries(prevalence ?? {}).map(([code, share]) => `${names[code]} ${chance(share)}`);
  const probabilities = [
    calibrated ? "" : "They are the network's own, not calibrated.",
    prevalence ? `They are re-weighted for this mix: ${mix.join(", ")}.` : "",
    calibrated && !prevalence ? "They treat all classes as equally likely beforehand." : "",
    "They are not a patient's risk.",
  ];
  const candidates = [
    `The classes to consider. The list aims to hold the true class for ${percent(thresholds.coverage)} of lesions.`,
    thresholds.scarce.length ? `Always listed, for lack of examples: ${named(thresholds.scarce)}.` : "",
  ];
  return [
    element("h3", {}, "Reading a result"),
    facts([
      ["Referral", referral(thresholds)],
      ["Probabilities", probabilities.join(" ")],
      ["Candidates", candidates.join(" ")],
      ["Heat map", "Where the evidence for the most probable class lies. It does not outline disease."],
    ]),
  ];
}

function referral({ refer, refer_scarce, sensitivity }) {
  if (refer === null) return "None: the model does not know which of its classes are malignant.";
  if (refer_scarce) return "Every lesion is referred: there were too few malignant examples to set a threshold.";
  if (refer === 0) return "Every lesion is referred: the model has no fitted threshold.";
  return (
    `The threshold aims to catch ${percent(sensitivity)} of malignant lesions. So a lesion can be referred although ` +
    "its most probable class is benign, and some cancers are not flagged."
  );
}

function origin({ recipe, images, adapted, licence, versions, preparation }) {
  const network = `${recipe.network}, on ${preparation.size} × ${preparation.size} pixels`;
  return [
    element("h3", {}, "Where it comes from"),
    facts([
      ["Network", adapted ? `${network}, with a new last layer` : network],
      ["Images", Object.entries(images).map(([side, count]) => `${count.toLocaleString("en")} ${side}`).join(", ")],
      ["Data licence", licence ?? "Not stated"],
      ["Made with", `lesionlab ${versions.lesionlab ?? ""}`],
    ]),
  ];
}

function facts(pairs) {
  return element("dl", {}, ...pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}
