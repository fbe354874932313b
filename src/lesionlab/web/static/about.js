// "About this model", from the card.

import { chance, counted, element, percent } from "./markup.js";
import { whyCandidates } from "./result.js";

const SKIN_TYPES = ["I", "II", "III", "IV", "V", "VI"];
const MALIGNANCY = new Map([[true, "Malignant"], [false, "Not malignant"]]);

export function aboutModel({ model, datasetNames }) {
  const sections = [scores, skin, classes, reading, origin].flatMap((section) => section(model, datasetNames));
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

function skin({ scores, datasets, image_kinds }) {
  const heading = element("h3", {}, "Skin types");
  if (image_kinds.join() === "generated") {
    return [heading, element("p", { className: "limit" }, "It has seen no real skin, of any type.")];
  }
  const { skin_type: types = {}, skin_tone: tones = {} } = scores.test?.subgroups ?? {};
  const recorded = ([value]) => /^([IV]+|\d+)$/.test(value);
  const [byType, byTone] = [types, tones].map((groups) => Object.entries(groups).filter(recorded));
  const rows = [
    ...byType.map(([type, group]) => skinRow(`Type\u00a0${type}`, group)),
    ...byTone.sort(([one], [other]) => one - other).map(([tone, group]) => skinRow(`Tone\u00a0${tone}`, group)),
  ];
  const untested = SKIN_TYPES.filter((type) => !types[type]);
  const limits = [
    datasets.includes("ham10000") && "HAM10000, which it learnt from, is mostly light skin.",
    !rows.length && "No test score is recorded by skin type, so nothing is known of how it does on dark skin.",
    byType.length && untested.length && `No test image is recorded as Fitzpatrick type ${untested.join(", ")}.`,
    byTone.length && "Tones are on the data's own scale.",
    byTone.length && datasets.includes("milk10k") && "MILK10k's runs from 0, the darkest, to 5.",
    "On skin that it has seldom seen, it may miss many more cancers.",
  ];
  const columns = ["Skin", "Test images", "Malignant referred", "Benign not referred"];
  const measured = rows.length ? [table(columns, rows)] : [];
  return [heading, element("p", { className: "limit" }, limits.filter(Boolean).join(" ")), ...measured];
}

function skinRow(name, { images, referral }) {
  const share = (score, count) => {
    if (!score) return "–";
    const detail = element("small", {}, `${percent(score.low)} to ${percent(score.high)}`);
    return element("span", {}, `${percent(score.value)} of ${count.toLocaleString("en")}`, detail);
  };
  const { sensitivity, specificity, malignant, benign } = referral ?? {};
  return [name, images.toLocaleString("en"), share(sensitivity, malignant), share(specificity, benign)];
}

function classes(model) {
  const rows = model.classes.map((code) => {
    const found = model.scores.test?.per_class?.[code]?.sensitivity;
    const counts = MALIGNANCY.get(model.malignancy[code]) ?? "Unknown";
    return [model.names[code], counts, chance(model.class_mix[code]), found ? percent(found.value) : "–"];
  });
  return [
    element("h3", {}, "What it knows"),
    table(["Class", "Counts as", "Share of training", "Found in the test"], rows),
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
    whyCandidates(thresholds),
    thresholds.scarce.length ? `They are: ${named(thresholds.scarce)}.` : "",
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

function origin({ recipe, images, adapted, licence, versions, preparation: { size }, crop, datasets }, datasetNames) {
  const side = Math.round(size * crop);
  const seen = side < size ? "the middle of the resized image" : "the whole image, resized";
  const network = adapted ? `${recipe.network} with a new last layer` : recipe.network;
  return [
    element("h3", {}, "Where it comes from"),
    facts([
      ["Network", `${network}, on ${side} × ${side} pixels: ${seen}`],
      ["Images", Object.entries(images).map(([side, count]) => `${count.toLocaleString("en")} ${side}`).join(", ")],
      ["Public data", datasets.map((key) => datasetNames[key] ?? key).join(", ") || "None recorded"],
      ["Model licence", terms(licence)],
      ["Made with", `lesionlab ${versions.lesionlab ?? ""}`],
    ]),
  ];
}

function terms(licence) {
  if (!licence) return "None is stated. Ask whoever made the model before you use it or pass it on.";
  const start = /non-commercial use only|\bBY-NC\b/i.test(licence) ? "For non-commercial use only. " : "";
  return `${start}The model carries the terms of what it was made from. ${licence}`;
}

function table(columns, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return element("div", { className: "scroll" }, element("table", {}, element("thead", {}, row("th", columns)), body));
}

function facts(pairs) {
  return element("dl", {}, ...pairs.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]));
}
