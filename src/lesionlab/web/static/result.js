// One image's result, as a card.

import { chance, element } from "./markup.js";

// The kinds of result, most urgent first: their sign, heading, and words in the tally.
export const KINDS = {
  refer: ["!", "Refer: have this lesion seen by a doctor", "to refer"],
  unfamiliar: ["?", "Unfamiliar image: no diagnosis", "unfamiliar"],
  unreadable: ["×", "This file could not be read", "unreadable"],
  failed: ["×", "No answer for this file", "failed"],
  undecided: ["i", "No referral advice from this model", "without referral advice"],
  unflagged: ["i", "Not flagged for referral", "not flagged"],
};

const SEE_A_DOCTOR = "See a doctor about any lesion that changes, bleeds or worries you.";

export function kindOf({ prediction, failed }) {
  if (failed) return "failed";
  if (prediction.status !== "ok") return prediction.status;
  return prediction.refer === null ? "undecided" : prediction.refer ? "refer" : "unflagged";
}

/** The card for {prediction, preview, heatmap, failed}. `retry` sends a failed file again. */
export function resultCard(result, model, retry) {
  const { prediction } = result;
  const kind = kindOf(result);
  const ok = prediction.status === "ok";
  const [sign, heading] = KINDS[kind];
  const why = ok || kind === "unfamiliar" ? advice(kind, model) : prediction.message.replace(model.note, "");
  const verdict = element(
    "div",
    { className: "verdict" },
    element("span", { className: "sign", ariaHidden: "true" }, sign),
    element("p", {}, element("strong", {}, heading), why),
  );
  const details = element(
    "div",
    { className: "details" },
    element("h3", { dir: "auto" }, prediction.image),
    verdict,
    ok && summary(prediction, model),
    ok && bars(prediction, model),
    result.failed && element("button", { onclick: retry }, "Try again"),
    element("p", { className: "small" }, ok ? prediction.message : model.note),
  );
  return element("li", { className: `result ${kind}` }, picture(result), details);
}

function advice(kind, model) {
  if (kind === "unfamiliar") return "It is unlike the images that the model knows. Have the lesion seen by a doctor.";
  if (kind === "undecided") return `It does not know which of its classes are malignant. ${SEE_A_DOCTOR}`;
  if (kind === "unflagged") return `This does not rule out cancer: the model misses some. ${SEE_A_DOCTOR}`;
  return model.thresholds.refer === 0
    ? "This model refers every lesion, because it has no fitted threshold."
    : "Its probability of malignancy reaches the referral threshold, which is set to miss few cancers.";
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

function summary({ diagnosis, malignant, candidates }, { names }) {
  const facts = [
    ["Most probable", names[diagnosis]],
    malignant !== null && ["Any malignant class", chance(malignant)],
    ["Candidates", candidates.map((code) => names[code]).join(" · ")],
  ];
  const row = ([term, value]) => element("div", {}, element("dt", {}, term), element("dd", {}, value));
  return element("dl", { className: "summary" }, ...facts.filter(Boolean).map(row));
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
