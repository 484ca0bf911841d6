// See: the flow of data, the roofline, and the spy plots of sparse matrices.

import { absence } from "./browse.js";
import { h } from "./dom.js";
import { empty, picture, prose } from "./parts.js";
import { asked, changed, choice, site, state } from "./state.js";

const [picturesOf, matricesOf, spyOf] = ["pictures", "matrices", "spy"].map(asked);
const own = { matrix: null };

const card = (title, ...body) => h("section.card", { "aria-label": title }, h("h2", {}, title), body);
const waiting = (held) => (held.error && !held.isPending ? h("p.note.bad", {}, prose(held.error)) : empty("Drawing…"));

function ofRegion() {
  if (!site()) return card("This file", absence());
  const held = state.isBusy
    ? { isPending: true }
    : picturesOf([state.view, state.site], { choice: choice(), site: state.site });
  if (held.isPending || held.error) return card("This region", waiting(held));
  if (!held.value) {
    const why =
      site().finding.status === "skipped"
        ? "It is skipped, so there is only one version."
        : "It is rewritten where it stands, with no schedule.";
    return card("This region", empty("Nothing to draw", why));
  }
  return [
    card("Flow of data", picture(held.value.flow, "The arrays that each pass reads and writes, before and after")),
    card("Speed against memory traffic", picture(held.value.roofline, "Both versions on a roofline")),
  ];
}

function ofMatrix() {
  const names = matricesOf([state.overview], {}).value;
  if (!names?.length) {
    const hint = "A `.mtx` or `.npz` file in the folder, or one given with `--data NAME=FILE`, is drawn here.";
    return card("Sparse matrix", h("p.faint", {}, names ? prose(hint) : "Looking for matrices…"));
  }
  const name = names.includes(own.matrix) ? own.matrix : names[0];
  const held = spyOf([state.overview, name], { name });
  const onchange = ({ target }) => changed(void (own.matrix = target.value));
  return card(
    "Sparse matrix",
    h(
      "p",
      {},
      h(
        "select",
        { "aria-label": "Matrix", value: name, onchange },
        names.map((value) => h("option", { value }, value)),
      ),
    ),
    held.isPending || held.error
      ? waiting(held)
      : [picture(held.value.plot, `The entries of ${name}`), h("pre.log", {}, held.value.summary)],
  );
}

export function see() {
  return h(
    "div.work.whole.scroll",
    { tabindex: 0, role: "region", "aria-label": "Pictures" },
    h("div.gallery", {}, ofRegion(), ofMatrix()),
  );
}
