// The frame around the panels: tabs, modes, the chosen region, notices and keys.

import { act, TRIALS } from "./act.js";
import { annotations, hasUnsavedAnnotations, rereadAnnotations, saveAnnotation } from "./annotate.js";
import { browse, scan, take } from "./browse.js";
import { h, patch } from "./dom.js";
import { button, lines, prose, rove, switcher, tag, verdict } from "./parts.js";
import { see } from "./see.js";
import {
  attempting,
  call,
  changed,
  hasUnsavedEdits,
  notify,
  onChange,
  open,
  refresh,
  rereadSchedules,
  retrace,
  select,
  show,
  site,
  state,
} from "./state.js";
import { steer } from "./steer.js";
import { isRunning, resume } from "./tasks.js";

const PANELS = { browse, steer, see, act, annotate: annotations };
const KEYS = [
  ["1 to 5", "Go to a tab"],
  ["j, k", "The next or the previous site of the file"],
  ["/", "Filter the regions and files"],
  ["Arrows, Home, End", "Move in a list, or among the tabs"],
  ["Alt+↑, Alt+↓, Delete", "Move or remove the step that has the focus"],
  ["Ctrl+Z, Ctrl+Shift+Z", "Undo and redo a change to the steps"],
  ["Ctrl+S", "Save the annotation"],
  ["?", "Show this list"],
];

const showKeys = () => document.querySelector("dialog").showModal();

const setMode = (key) =>
  attempting((value) => {
    state.mode = { ...state.mode, [key]: value };
    return Promise.all([refresh(), scan()]);
  });

const reload = attempting(async () => {
  await call("reload");
  state.overview = await call("overview");
  await rereadSchedules();
  await Promise.all([refresh(), scan(), rereadAnnotations()]);
});

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

function header() {
  const mode = (key) => state.mode[key] ?? (state.view ?? state.overview).mode[key];
  function tab(name) {
    const isChosen = name === state.tab;
    const label = name[0].toUpperCase() + name.slice(1);
    const isWorking = name === "act" && TRIALS.some(isRunning);
    return button(label, () => show(name), {
      role: "tab",
      "aria-selected": isChosen,
      tabindex: isChosen ? 0 : -1,
      class: isWorking && "working",
    });
  }
  return h(
    "header",
    { key: "header" },
    h(
      "h1",
      {},
      h("img", { src: new URL("icon.svg", import.meta.url).href, alt: "" }),
      "annopt",
      h("span.faint", {}, state.overview.folder),
    ),
    h("nav", { role: "tablist", onkeydown: rove }, Object.keys(PANELS).map(tab)),
    switcher("Target", { openmp: "OpenMP", cuda: "CUDA" }, mode("target"), setMode("target")),
    switcher("Floating point", { strict: "strict", reassociate: "reassociate" }, mode("fp"), setMode("fp")),
    button("↻", reload, { class: "icon", "aria-label": "Reload", title: "Read the project from disk again" }),
    button("◐", switchTheme, { class: "icon", "aria-label": "Light or dark", title: "Light or dark" }),
    button("?", showKeys, { class: "icon", "aria-label": "Keys", title: "Keys" }),
  );
}

function footer() {
  const { view, notice } = state;
  const option = ({ finding }, value) =>
    h("option", { value }, `${finding.function}, ${lines(finding)}${finding.status === "skipped" ? " (skipped)" : ""}`);
  const disk = { applied: tag("applied", "good"), other: tag("another rewrite on disk", "warn") };
  return h(
    "footer",
    { key: "footer" },
    h("b.file", {}, state.file ?? ""),
    h(
      "span.row",
      {},
      site() && [
        h(
          "select",
          { "aria-label": "Site", value: state.site, onchange: ({ target }) => select(Number(target.value)) },
          view.sites.map(option),
        ),
        verdict(site().finding),
      ],
    ),
    h(
      "span.row",
      {},
      view && [
        disk[view.on_disk],
        view.faults.length ? tag("illegal step", "bad") : !view.is_saved && tag("schedule not saved", "warn"),
      ],
    ),
    h("span.grow.notice", { role: "status" }, notice?.tone === "good" && prose(notice.text)),
    h("span.faint", { class: state.isBusy && "working" }, state.isBusy ? "Rewriting" : ""),
  );
}

function draw() {
  for (const [name, panel] of Object.entries(PANELS)) if (name !== state.tab) panel.leave?.();
  const alert =
    state.notice?.tone === "bad" &&
    h(
      "div.alert.note.bad.row",
      { key: "alert", role: "alert" },
      h("span.grow", {}, prose(state.notice.text)),
      button("Reload", reload),
      button("Dismiss", () => notify(null)),
    );
  const keys = h(
    "dialog",
    { key: "keys", "aria-label": "Keys" },
    h("h2", {}, "Keys"),
    h(
      "dl",
      {},
      KEYS.map(([key, effect]) => [h("dt", {}, key), h("dd", {}, effect)]),
    ),
    h("form", { method: "dialog" }, h("button", {}, "Close")),
  );
  const main = () =>
    h(
      "main",
      { key: state.tab, role: "tabpanel", "aria-label": state.tab, "aria-busy": state.isBusy },
      PANELS[state.tab](),
    );
  patch(document.body, [state.overview && [header(), main(), footer()], keys, alert]);
}

function onkeydown(event) {
  const { key, target } = event;
  const hasControl = event.ctrlKey || event.metaKey;
  const step = (by) => () => site() && select((state.site + by + state.view.sites.length) % state.view.sites.length);
  function filter() {
    show("browse");
    changed(() => document.getElementById("filter").focus());
  }
  const tabs = Object.keys(PANELS).map((name, at) => [at + 1, () => show(name)]);
  const plain = { ...Object.fromEntries(tabs), j: step(1), k: step(-1), "/": filter, "?": showKeys };
  const history = { z: () => retrace(event.shiftKey ? "redo" : "undo"), y: () => retrace("redo") };
  const isTyping = target.matches("input, textarea, select") || target.closest("dialog");
  const withControl = { steer: history, annotate: { s: saveAnnotation } };
  const action = hasControl ? withControl[state.tab]?.[key.toLowerCase()] : !isTyping && !event.altKey && plain[key];
  if (action) {
    event.preventDefault();
    action();
  }
}

onChange(draw);
addEventListener("keydown", onkeydown);
addEventListener("beforeunload", (event) => (hasUnsavedEdits() || hasUnsavedAnnotations()) && event.preventDefault());
attempting(async () => {
  const [overview, last] = await Promise.all([call("overview"), call("last_listing")]);
  state.overview = overview;
  document.title = `${state.overview.folder} – annopt`;
  if (state.overview.files.length === 1) open(state.overview.files[0]);
  changed();
  // The first source comes before the new ranking, which would keep it waiting.
  await Promise.all([take(last).then(() => scan(false)), ...TRIALS.map(resume)]);
})();
