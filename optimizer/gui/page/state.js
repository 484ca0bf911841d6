// What the page knows, and how it asks the server. The server keeps no edits: each request carries the whole choice.

export const state = {
  overview: null,
  tab: "browse",
  mode: { fp: null, target: null },
  file: null,
  view: null,
  site: -1,
  /** Why the file cannot be shown. */
  failure: "",
  isBusy: false,
  notice: null,
};

/** By file: its edits, those to undo and to redo, and those that were saved, with the stamp of their files. */
const drafts = new Map();
const listeners = { draw: () => {}, after: [] };
let isDrawing = false;
let wanted = null;
let isStale = false;

export const draft = () => drafts.get(state.file);
export const choice = () => ({ file: state.file, mode: state.mode, edits: draft()?.edits ?? null });
export const site = () => state.view?.sites[state.site];
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
export const hasUnsavedEdits = () => [...drafts.values()].some((each) => !same(each.edits, each.saved));

export async function call(name, given = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(given) };
  const response = await fetch(new URL(`api/${name}`, import.meta.url), request).catch(() => {
    throw new Error("The server does not answer. Start `annopt gui` again, and open its new URL.");
  });
  if (response.ok) return response.json();
  const text = await response.text();
  throw new Error(text.startsWith('{"error"') ? JSON.parse(text).error : text);
}

export function onChange(draw) {
  listeners.draw = draw;
}

/** The page is drawn again, and then `after` is called. */
export function changed(after) {
  if (after) listeners.after.push(after);
  if (isDrawing) return;
  isDrawing = true;
  queueMicrotask(() => {
    isDrawing = false;
    listeners.draw();
    for (const each of listeners.after.splice(0)) each();
  });
}

export function notify(text, tone = "good") {
  state.notice = text && { text, tone };
  changed();
}

/** An action whose failure is told to the user. */
export function attempting(action) {
  return async (...given) => {
    notify(null);
    try {
      await action(...given);
    } catch (error) {
      notify(error.message, "bad");
    }
    changed();
  };
}

/** What the server says of something, asked once for each key. Until the answer comes, the last one stays,
 * and `answered` is the key that it is for. */
export function asked(name) {
  const held = { key: null, answered: null, value: undefined, error: "", isPending: false };
  return (key, given) => {
    if (!held.isPending && !(held.key && key.every((part, at) => part === held.key[at]))) {
      Object.assign(held, { key, isPending: true });
      call(name, given)
        .then((value) => Object.assign(held, { value, answered: key, error: "" }))
        .catch((error) => Object.assign(held, { value: undefined, error: error.message }))
        .finally(() => changed(void (held.isPending = false)));
    }
    return held;
  };
}

export function show(tab) {
  state.tab = tab;
  changed();
}

export function select(at) {
  state.site = at;
  wanted = site()?.finding;
  changed();
}

/** `place` has the lines of a region. Without it, that with the greatest gain is taken. */
export function open(file, place = null) {
  wanted = place;
  if (file === state.file && state.view) return select(nearest(state.view));
  Object.assign(state, { file, view: null, site: -1, failure: "" });
  return refresh();
}

function nearest({ sites }) {
  const score = ({ finding }) => {
    if (!wanted) return finding.status === "optimized" ? 1 + (finding.gain ?? 0) : 0;
    return -Math.abs(finding.line - wanted.line) - Math.abs(finding.end_line - wanted.end_line);
  };
  return sites.reduce((best, each, at) => (best < 0 || score(each) > score(sites[best]) ? at : best), -1);
}

/** One request at a time. An answer that a later change has overtaken is dropped. */
export async function refresh() {
  isStale = true;
  if (state.isBusy || !state.file) return changed();
  state.isBusy = true;
  changed();
  while (isStale) {
    isStale = false;
    const answer = await call("view", { choice: choice() }).catch((error) => error);
    if (!isStale) receive(answer);
  }
  state.isBusy = false;
  changed();
}

const fromDisk = (view) => ({ edits: view.edits, saved: view.edits, stamp: view.schedules_stamp });

function receive(view) {
  if (view instanceof Error) return Object.assign(state, { view: null, site: -1, failure: view.message });
  if (!draft()) drafts.set(view.file, { ...fromDisk(view), undo: [], redo: [] });
  Object.assign(state, { view, failure: "" });
  select(nearest(view));
}

const isAt = (edit, place) => ["function", "line", "end_line", "target"].every((key) => edit[key] === place[key]);
export const editAt = (place) => draft().edits.find((each) => isAt(each, place));

/** An edit whose steps are null gives its region back to the recipes. */
export function edit(...changes) {
  const own = draft();
  const kept = own.edits.filter((each) => !changes.some((change) => isAt(each, change)));
  own.undo.push(own.edits);
  Object.assign(own, { edits: [...kept, ...changes.filter((change) => change.steps)], redo: [] });
  refresh();
}

/** `from` is "undo" or "redo". */
export function retrace(from) {
  const own = draft();
  if (!own?.[from].length) return;
  own[from === "undo" ? "redo" : "undo"].push(own.edits);
  own.edits = own[from].pop();
  refresh();
}

/** Schedules that have changed on disk take the place of the edits, which Undo brings back. */
export async function rereadSchedules() {
  for (const [file, own] of drafts) {
    const isNeeded = file === state.file || !same(own.edits, own.saved);
    const view = isNeeded && (await call("view", { choice: { file, mode: state.mode } }).catch(() => null));
    if (!isNeeded) drafts.delete(file);
    if (!view || view.schedules_stamp === own.stamp) continue;
    Object.assign(own, { undo: [...own.undo, own.edits], redo: [] }, fromDisk(view));
    notify(`The schedule of \`${file}\` has changed on disk, and is now shown. Undo brings yours back.`);
  }
}
