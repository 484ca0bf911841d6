// Steer: the steps of one region, beside the diff.

import { absence } from "./browse.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { button, empty, lines, prose, sentence, tag } from "./parts.js";
import { asked, changed, choice, draft, edit, editAt, retrace, same, site, state } from "./state.js";

const steeringOf = asked("steering");
const own = { adding: "", dragged: null, shown: null };

/** A step is a component's name, or a mapping from that to its parameters. */
const nameOf = (step) => (typeof step === "string" ? step : Object.keys(step)[0]);
const valuesOf = (step) => (typeof step === "string" ? {} : Object.values(step)[0]);
const offerOf = (name) => state.overview.components.find((each) => each.name === name);
const summary = (offer) => offer?.about.split("\n\n")[0].replace(/\s+/g, " ") ?? "";
const focus = (selector) => changed(() => document.querySelector(selector)?.focus());

function withValues(step, changes) {
  const kept = Object.entries({ ...valuesOf(step), ...changes }).filter(([, value]) => value !== undefined);
  return kept.length ? { [nameOf(step)]: Object.fromEntries(kept) } : nameOf(step);
}

const option = (value, text = value) => h("option", { value }, text);
const including = (names, name) => (!name || names.includes(name) ? names : [name, ...names]);
const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

function placeField(step, loops, set) {
  const { loop, within } = valuesOf(step);
  function onchange({ target }) {
    const [, kind, name] = target.value.match(/^(\w*) ?(.*)/);
    set({ loop: undefined, within: undefined, ...(kind && { [kind]: name }) });
  }
  const value = loop ? `loop ${loop}` : within ? `within ${within}` : "";
  return h(
    "select",
    { "aria-label": "Where", title: value, value, onchange },
    option("", "if it pays"),
    h(
      "optgroup",
      { label: "This loop" },
      including(loops, loop).map((name) => option(`loop ${name}`, `at ${name}`)),
    ),
    h(
      "optgroup",
      { label: "Where it pays, in the nest of" },
      including(loops, within).map((name) => option(`within ${name}`, `in ${name}`)),
    ),
  );
}

function parameterField({ name, default: usual, is_loop, choices }, step, loops, set) {
  const value = valuesOf(step)[name] ?? usual;
  const onchange =
    (read) =>
    ({ target }) =>
      set({ [name]: read(target) === usual ? undefined : read(target) });
  if (typeof usual === "boolean")
    return field(name, h("input", { type: "checkbox", checked: value, onchange: onchange((x) => x.checked) }));
  if (typeof usual === "number") {
    const read = (input) => (input.value === "" ? usual : input.valueAsNumber);
    return field(name, h("input", { type: "number", value, onchange: onchange(read) }));
  }
  const options = is_loop
    ? [option("", "any"), including(loops, value).map((x) => option(x))]
    : choices.map((x) => option(x));
  return field(name, h(options.length ? "select" : "input", { value, onchange: onchange((x) => x.value) }, options));
}

function stepCard(steps, at, { effects }, change) {
  const step = steps[at];
  const name = nameOf(step);
  const effect = same(effects[at]?.step, step) ? effects[at] : { status: "pending", loops: effects[at]?.loops ?? [] };
  const set = (changes) => change(steps.with(at, withValues(step, changes)));
  function move(from, to, control = "") {
    if (from === null || from === to || !(to in steps)) return;
    change(steps.toSpliced(from, 1).toSpliced(to, 0, steps[from]));
    focus(`.steps > :nth-child(${to + 1}) ${control}`);
  }
  function remove() {
    change(steps.toSpliced(at, 1));
    focus(steps.length > 1 ? `.steps > :nth-child(${Math.min(at + 1, steps.length - 1)})` : "#component");
  }
  function onkeydown(event) {
    const by = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.target !== event.currentTarget || !(by || event.key === "Delete")) return;
    event.preventDefault();
    if (by) move(at, at + by);
    else remove();
  }
  const mover = (sign, word, to) =>
    button(sign, () => move(at, to, `.${word}`), {
      class: `icon ${word}`,
      off: !(to in steps),
      "aria-label": `Move ${name} ${word}`,
    });
  const idle = "No effect: nowhere is it legal and likely to pay. Name a loop to force it, or to see why not.";
  return h(
    "li.step",
    {
      class: effect.status,
      tabindex: 0,
      "aria-label": `Step ${at + 1}: ${name}`,
      onkeydown,
      ondragover: (event) => event.preventDefault(),
      ondrop: () => move(own.dragged, at),
    },
    h(
      "div.row.grip",
      { draggable: "true", ondragstart: () => void (own.dragged = at), ondragend: () => void (own.dragged = null) },
      h("b.grow", { title: summary(offerOf(name)) }, name),
      placeField(step, effect.loops, set),
      mover("↑", "up", at - 1),
      mover("↓", "down", at + 1),
      button("×", remove, { class: "icon", "aria-label": `Remove ${name}` }),
    ),
    h(
      "div.row.wrap",
      {},
      offerOf(name)?.parameters.map((each) => parameterField(each, step, effect.loops, set)),
    ),
    h(
      "p.effect",
      {},
      effect.status === "illegal" && h("b", {}, "Illegal: "),
      { pending: "…", idle }[effect.status] ?? prose(effect.detail),
    ),
  );
}

function adder(steps, change) {
  const chosen = offerOf(own.adding);
  function add() {
    change([...steps, chosen.name]);
    focus(".steps > :last-child");
  }
  const onchange = ({ target }) => changed(void (own.adding = target.value));
  return h(
    "div.adder",
    { key: "adder" },
    h(
      "div.row",
      {},
      h(
        "select.grow",
        { id: "component", "aria-label": "Component", value: own.adding, onchange },
        option("", "Choose a component…"),
        state.overview.components.map((x) => option(x.name)),
      ),
      button("Add step", add, { class: "primary", off: !chosen }),
    ),
    chosen && h("p.faint", { title: chosen.about }, prose(summary(chosen))),
  );
}

function outline({ loops }) {
  const tones = { parallel: "accent", vector: "good" };
  const level = ({ name, depth, marks }) =>
    h(
      "li",
      { "--depth": depth },
      name,
      marks.map((mark) => tag(mark, tones[mark])),
    );
  return h(
    "section.fact.padded",
    { key: "outline" },
    h("h3", {}, "Loops after the last step"),
    h("ul.outline", {}, loops.map(level)),
  );
}

function editor(steering) {
  const { place, origin, effects } = steering;
  const edited = editAt(place);
  const steps = edited?.steps ?? effects.map((each) => each.step);
  // After Reset or Undo, the steps that were dropped stay in sight until those of the recipe have come.
  const isDropped = origin === "edit" && !edited;
  const change = (next) => isDropped || edit({ ...place, steps: next });
  const isSkipped = site().finding.status === "skipped";
  const titles = { recipe: "The recipe", given: "A given schedule", edit: "Your schedule" };
  const history = (from, label) => button(label, () => retrace(from), { off: !draft()[from].length });
  return [
    h(
      "div.toolbar",
      {},
      h("h2.grow", {}, titles[edited ? "edit" : origin]),
      history("undo", "Undo"),
      history("redo", "Redo"),
      button("Reset", () => change(null), { off: !edited, title: "Back to the recipe" }),
    ),
    h(
      "div.scroll",
      {},
      isSkipped &&
        h(
          "div.note.warn",
          { key: "skipped" },
          h("p", {}, prose(`Skipped: ${site().finding.reason}.`)),
          !edited &&
            h(
              "p",
              {},
              button("Rewrite it anyway", () => change(steps)),
            ),
        ),
      state.view.mode.target === "cuda" &&
        h(
          "p.note",
          { key: "gpu" },
          place.target === "cuda" && "These steps shape the kernels. ",
          site()
            .finding.reason.split("; ")
            .filter((each) => /GPU|the host/.test(each))
            .map((each) => [sentence(each), " "]),
        ),
      state.view.unfit.map((each, at) =>
        h(
          "div.note.warn",
          { key: `unfit ${at}` },
          h(
            "p",
            {},
            prose(`A schedule for \`${each.function}\`${each.line ? `, lines ${lines(each)},` : ""} fits no region.`),
          ),
          h(
            "p",
            {},
            button("Drop it", () => edit({ ...each, steps: null })),
          ),
        ),
      ),
      !steps.length && !isSkipped && h("p.faint.padded", { key: "none" }, "No step changes its loops."),
      h(
        "ol.steps",
        { key: "steps", "aria-label": "Steps", class: isDropped && "dropped" },
        steps.map((_, at) => stepCard(steps, at, steering, change)),
      ),
      outline(steering),
    ),
    adder(steps, change),
  ];
}

/** Whether a site of some view is the one that is chosen now. A change to its steps may move its ends. */
function isChosen(view, at) {
  const [old, now] = [view.sites[at].finding, site().finding];
  if (view.file !== state.file || !same(view.mode, state.view.mode)) return false;
  if (view.sites.length === state.view.sites.length) return at === state.site;
  return old.line <= now.end_line && now.line <= old.end_line;
}

function panel() {
  if (!site().takes_steps) {
    const { status, reason } = site().finding;
    return status === "skipped"
      ? empty("No step can help here", `It is skipped: ${reason}.`, "Browse shows the line to blame.")
      : empty("This region takes no schedule", reason);
  }
  // While the view lags behind the edits, its sites may not be those that the server would count.
  const held =
    state.isBusy && own.shown
      ? own.shown
      : steeringOf([state.view, state.site], { choice: choice(), site: state.site });
  own.shown = held;
  if (held.error && !held.isPending) return h("p.note.bad", {}, prose(held.error));
  return held.value && isChosen(...held.answered) ? editor(held.value) : empty("Finding the steps…");
}

export function steer() {
  if (!site()) return h("div.work.whole", {}, absence());
  const steps = panel();
  return [
    h("aside", { "aria-label": "Schedule", "aria-busy": state.isBusy || Boolean(own.shown?.isPending) }, steps),
    diff(),
  ];
}

steer.leave = diff.leave;
