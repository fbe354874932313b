// One image's result, as a card.

import { chance, element, percent } from "./markup.js";

// The kinds of result, most urgent first: their sign, heading, and words in the tally.
export const KINDS = {
  refer: ["!", "Refer: have this lesion seen by a doctor", "to refer"],
  unfamiliar: ["?", "Unfamiliar image: no diagnosis", "unfamiliar"],
  unreadable: ["×", "This file could not be read", "unreadable"],
  unanswered: ["×", "No answer for this file", "unanswered"],
  undecided: ["i", "No referral advice from this model", "without referral advice"],
  unflagged: ["i", "Not flagged for referral", "not flagged"],
};

const SEE_A_DOCTOR = "See a doctor about any lesion that changes, bleeds or worries you.";

export const NOT_ASSESSED = "Nothing was assessed, so cancer is not ruled out.";

export function kindOf({ prediction }) {
  if (prediction.status !== "ok") return prediction.status;
  return prediction.refer === null ? "undecided" : prediction.refer ? "refer" : "unflagged";
}

/** The card for {prediction, preview, heatmap, setup}. */
export function resultCard(result) {
  const { prediction } = result;
  const { model } = result.setup;
  const kind = kindOf(result);
  const ok = prediction.status === "ok";
  const [sign, heading] = KINDS[kind];
  const verdict = element(
    "div",
    { className: "verdict" },
    element("span", { className: "sign", ariaHidden: "true" }, sign),
    element("p", {}, element("strong", {}, heading), advice(kind, prediction, model)),
  );
  const details = element(
    "div",
    { className: "details" },
    element("h3", { dir: "auto" }, prediction.image),
    verdict,
    ok && summary(prediction, model),
    ok && bars(prediction, model),
    element("p", { className: "small" }, ok ? prediction.message : model.note),
  );
  return element("li", { className: `result ${kind}` }, picture(result), details);
}

function advice(kind, { message, diagnosis }, model) {
  if (kind === "unanswered") return message;
  if (kind === "unreadable") return `${message.replace(model.note, "")} ${NOT_ASSESSED}`;
  if (kind === "unfamiliar") return "It is unlike the images that the model knows. Have the lesion seen by a doctor.";
  if (kind === "undecided") return `It does not know which of its classes are malignant. ${SEE_A_DOCTOR}`;
  const { refer, sensitivity } = model.thresholds;
  if (refer === 0) return "This model refers every lesion, whatever its class, because it has no fitted threshold.";
  const malignant = model.malignancy[diagnosis];
  // The threshold applies before re-weighting, so its number would not compare with those shown.
  const threshold = model.prevalence ? "the threshold before re-weighting" : `the threshold of ${chance(refer)}`;
  if (kind === "unflagged") {
    const odd = `The most probable class is malignant, though such classes together stay under ${threshold}. `;
    return `${malignant ? odd : ""}This does not rule out cancer: the model misses some. ${SEE_A_DOCTOR}`;
  }
  const reason = `malignant classes together reach ${threshold}, which aims to catch ${percent(sensitivity)} of cancers.`;
  return malignant ? `The ${reason}` : `The most probable class is benign, but the ${reason}`;
}

function picture({ prediction, preview, heatmap }) {
  if (!preview) return element("div", { className: "blank", ariaHidden: "true" }, "No picture");
  return element(
    "figure",
    {},
    element("img", { src: preview, alt: `The image ${prediction.image}` }),
    heatmap && element("img", { src: heatmap, className: "heat", alt: "Its heat map" }),
    heatmap &&
      element(
        "figcaption",
        { className: "heat small" },
        element("span", { className: "scale" }),
        "Evidence for the most probable class: yellow is strongest.",
      ),
  );
}

function summary({ diagnosis, malignant, candidates }, { names, thresholds }) {
  const facts = [
    ["Most probable", names[diagnosis]],
    malignant !== null && ["Any malignant class", chance(malignant)],
    ["Candidates", candidates.map((code) => names[code]).join(" · "), whyCandidates(thresholds)],
  ];
  const row = ([term, value, note]) =>
    element("div", {}, element("dt", {}, term), element("dd", {}, value, note && element("small", {}, note)));
  return element("dl", { className: "summary" }, ...facts.filter(Boolean).map(row));
}

export function whyCandidates({ coverage, scarce }) {
  return (
    `The classes that the model cannot set aside: the list aims to hold the true one for ${percent(coverage)} of ` +
    "lesions. Each class has its own cut-off, so a less probable one may be listed." +
    (scarce.length ? " Classes that it had too few examples of are always listed." : "")
  );
}

function bars({ probabilities, candidates }, { names, malignancy }) {
  const rows = Object.entries(probabilities)
    .sort(([, one], [, other]) => other - one)
    .map(([code, probability]) => {
      const fill = element("span", { className: malignancy[code] ? "malignant" : "" });
      fill.style.width = `${100 * probability}%`;
      return element(
        "li",
        { className: candidates.includes(code) ? "candidate" : "" },
        element("span", {}, names[code], malignancy[code] && element("small", {}, " malignant")),
        element("span", { className: "bar" }, fill),
        element("span", { className: "value" }, chance(probability)),
      );
    });
  return element("ul", { className: "bars", ariaLabel: "Probabilities" }, ...rows);
}
