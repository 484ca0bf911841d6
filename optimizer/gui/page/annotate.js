// Annotate: an annotation file with its faults, its test, and the sites that it frees.

import { scan } from "./browse.js";
import { h } from "./dom.js";
import { button, count, empty, lines, prose, sentence, tag, verdict } from "./parts.js";
import { asked, attempting, call, changed, notify, open, refresh, show, state } from "./state.js";
import { outcome, start, starter } from "./tasks.js";

const PAUSE = 300;
const [filesOf, lintOf] = ["annotation_files", "lint"].map(asked);
/** `drafts` has, by file, the text, that on disk, its stamp, and the text as of the last pause in typing. */
const own = { drafts: new Map(), file: null, name: "", saves: 0, isSaving: false, timer: 0, listed: null };

const current = () => own.drafts.get(own.file);
const sent = ({ text, stamp } = current()) => ({ file: own.file, text, stamp });
export const hasUnsavedAnnotations = () => [...own.drafts.values()].some((each) => each.text !== each.onDisk);

function template(name) {
  return `format: 1
library: mine
headers: []          # that declare the routines, such as [mylib.h]
functions:
  - name: ${name}
    requires: []     # the rules for a call, such as ["n >= 0", "disjoint(x, y)"]
    means: |         # what a call does, with the routine's own parameters
      void ${name}(int n, const double *x, double *y) {
        for (int i = 0; i < n; i++)
          y[i] = x[i];
      }
`;
}

async function load(file, routine = "my_routine") {
  if (!own.drafts.has(file)) {
    const { text: onDisk, stamp } = await call("annotation", { file });
    const text = stamp ? onDisk : template(routine);
    own.drafts.set(file, { text, onDisk, stamp, settled: text });
  }
  Object.assign(own, { file, name: "" });
}

/** Starts a file for a routine that blocks a site. */
export const annotate = attempting(async (routine) => {
  await load(`${routine.replaceAll("::", "-")}.annopt.yaml`, routine);
  show("annotate");
});

export const saveAnnotation = attempting(async () => {
  if (!current() || own.isSaving) return;
  const [draft, given] = [current(), sent()];
  own.isSaving = true;
  const stamp = await call("save_annotation", { draft: given }).finally(() => (own.isSaving = false));
  Object.assign(draft, { stamp, onDisk: given.text });
  own.saves++;
  notify(`\`${given.file}\` is saved, and now in use.`);
  await Promise.all([refresh(), scan()]);
});

/** The text goes in as if typed, so that Ctrl+Z brings the draft back. If the file is gone, the draft stays. */
const reread = attempting(async () => {
  const [draft, file] = [current(), own.file];
  const { text, stamp } = await call("annotation", { file });
  const area = document.querySelector("textarea");
  if (draft !== current() || !area) return;
  Object.assign(draft, { onDisk: text, stamp });
  if (!stamp) return notify(`There is no \`${file}\` on disk.`);
  if (text === draft.text) return;
  area.focus();
  area.select();
  document.execCommand("insertText", false, text);
  area.setSelectionRange(0, 0);
  notify(`\`${file}\` is shown as it is on disk. Ctrl+Z brings your text back.`);
});

/** Those with unsaved changes stay as they are. */
export async function rereadAnnotations() {
  for (const [file, draft] of own.drafts) {
    const { text, stamp } = await call("annotation", { file }).catch(() => draft);
    if (draft.text !== draft.onDisk) continue;
    Object.assign(draft, { onDisk: text, stamp }, stamp && { text, settled: text });
  }
}

function oninput({ target }) {
  const draft = current();
  draft.text = target.value;
  clearTimeout(own.timer);
  own.timer = setTimeout(() => changed(void (draft.settled = draft.text)), PAUSE);
  changed();
}

/** Enter keeps the indentation. Tab is left to move the focus. */
function onkeydown(event) {
  const { target, key } = event;
  if (key !== "Enter" || event.isComposing) return;
  const indent = target.value.slice(0, target.selectionStart).split("\n").at(-1).match(/^ */)[0];
  document.execCommand("insertText", false, `\n${indent}`); // Unlike `setRangeText`, it can be undone.
  event.preventDefault();
}

function goTo({ line, column }) {
  const area = document.querySelector("textarea");
  const offset = area.value
    .split("\n")
    .slice(0, Math.max(line - 1, 0))
    .reduce((sum, each) => sum + each.length + 1, Math.max(column - 1, 0));
  area.setSelectionRange(offset, offset);
  area.focus();
}

function editor(faults) {
  const { text } = current();
  const level = (line) =>
    faults
      .filter((each) => each.line === line)
      .map((each) => each.level)
      .sort()[0];
  const rows = text.split("\n");
  return h(
    "div.editor.code",
    { key: own.file },
    h(
      "div.sheet",
      {},
      h(
        "div",
        { "aria-hidden": true },
        rows.map((row, at) =>
          h("div.line", { "data-line": at + 1, class: level(at + 1) }, h("span.text", {}, `${row} `)),
        ),
      ),
      h("textarea", { "aria-label": "Annotation", value: text, spellcheck: "false", wrap: "off", oninput, onkeydown }),
    ),
  );
}

function lint(held, faults) {
  const isBusy = held.isPending || current().settled !== current().text;
  const errors = faults.filter((each) => each.level === "error").length;
  const mark = errors
    ? tag(count(errors, "error"), "bad")
    : faults.length
      ? tag(count(faults.length, "warning"), "warn")
      : tag("no faults", "good");
  const fault = (each) =>
    h(
      "li",
      {},
      button([h("b", {}, each.line ? `Line ${each.line} ` : ""), prose(each.cause)], () => goTo(each), {
        class: `fault ${each.level}`,
      }),
    );
  return h(
    "section.part",
    { "aria-label": "Lint", "aria-busy": isBusy },
    h("div.row", {}, h("h2.grow", {}, "Lint"), isBusy ? tag("checking…") : held.value && mark),
    (held.error && h("p.note.bad", {}, prose(held.error))) || null,
    h("ul.faults", {}, faults.map(fault)),
  );
}

function tested({ conformance: { verdicts }, text }) {
  const passed = verdicts.filter((each) => each.status === "passed").length;
  const failed = verdicts.filter((each) => !["passed", "untested"].includes(each.status)).length;
  return [
    h(
      "p",
      {},
      failed
        ? tag(`${failed} failed`, "bad")
        : tag(`${passed} of ${verdicts.length} passed`, passed === verdicts.length ? "good" : "warn"),
    ),
    h("pre.log", {}, text),
  ];
}

function freed(sites) {
  function one({ finding, verdict: kind, was, calls }) {
    function go() {
      open(finding.file, finding);
      show("browse");
    }
    const marks = {
      freed: [tag("freed", "good"), finding.gain && verdict(finding)],
      blocked: tag("still skipped", "warn"),
      unchanged: tag("rewritten anyway"),
    };
    return h(
      "li",
      {},
      h(
        "div.row",
        {},
        button(`${finding.function}, ${finding.file}:${lines(finding)}`, go, { class: "link grow" }),
        marks[kind],
      ),
      calls.length > 0 && h("pre.log", {}, calls.map(([line, text]) => `${line}  ${text}`).join("\n")),
      kind === "blocked"
        ? h("p", {}, sentence(finding.reason))
        : (kind === "freed" && was && h("p.faint", {}, prose(`Without it: ${was}.`))) || null,
    );
  }
  return sites.length
    ? h("ul.sites", {}, sites.map(one))
    : h("p.faint", {}, "No site of the open sources calls these routines.");
}

function trial(kind, title, label, what, given, done) {
  const begin = () => start(kind, { draft: sent(), ...given }, current().text);
  return h(
    "section.part",
    { "aria-label": title },
    h("div.row", {}, h("h2.grow", {}, title), starter(kind, label, begin)),
    h("p.faint", {}, what),
    outcome(kind, (found, text) => [
      text !== current().text && h("p.note.warn", {}, "This result is for an earlier text."),
      done(found),
    ]),
  );
}

function chooser(listed) {
  const names = [...new Set([...listed, ...own.drafts.keys()])];
  function create(event) {
    event.preventDefault();
    attempting(load)(/\.ya?ml$/.test(own.name) ? own.name : `${own.name}.yaml`);
  }
  return h(
    "div.toolbar",
    {},
    names.length > 0 &&
      h(
        "select",
        {
          key: "file",
          "aria-label": "Annotation file",
          value: own.file,
          onchange: ({ target }) => attempting(load)(target.value),
        },
        names.map((value) => h("option", { value }, value)),
      ),
    h(
      "form.row.grow",
      { key: "new", onsubmit: create },
      h("input", {
        placeholder: "mylib.yaml",
        "aria-label": "Name of a new file",
        required: true,
        value: own.name,
        oninput: ({ target }) => changed(void (own.name = target.value)),
      }),
      h("button", {}, "New file"),
    ),
    current() && [
      current().text !== current().onDisk && h("span.tag.warn", { key: "unsaved" }, "not saved"),
      button("Read from disk", reread),
      button("Save and use", saveAnnotation, { class: "primary" }),
    ],
  );
}

export function annotations() {
  const listed = filesOf([state.overview, own.saves], {}).value;
  if (listed?.length && !own.file && own.listed !== listed) attempting(load)((own.listed = listed)[0]);
  if (!current()) {
    const hint =
      "An annotation says in plain C what a library routine does, so that annopt can optimize across its calls.";
    return h(
      "div.work.whole.column",
      {},
      chooser(listed ?? []),
      listed?.length === 0 && empty("This folder has no annotation file", hint),
    );
  }
  const held = lintOf([own.file, current().settled, state.overview], { draft: { ...sent(), text: current().settled } });
  const faults = held.value?.faults.filter((each) => each.path === own.file) ?? [];
  return h(
    "div.work.whole.annotate",
    {},
    h("div.column", {}, chooser(listed ?? []), editor(faults)),
    h(
      "div.details.scroll",
      {},
      lint(held, faults),
      trial("test", "Test", "Test", "Calls each meaning and the real routine on generated arguments.", {}, tested),
      trial(
        "freed",
        "Call sites",
        "Find",
        "Optimizes the sources without this file, and with it.",
        { mode: state.mode },
        freed,
      ),
    ),
  );
}
