// Long actions: starting, following and cancelling them, and how their progress looks.

import { h } from "./dom.js";
import { button, prose, tag } from "./parts.js";
import { attempting, call, changed } from "./state.js";

const PAUSE = 200;

/** By kind: the latest status, and what the action was started on. */
export const tasks = {};
export const isRunning = (kind) => tasks[kind]?.state === "running";

/** Resolves to the last status, or to nothing if a later start has replaced it. */
export async function start(kind, given, about) {
  return follow(kind, await call(kind, given), about);
}

/** For one that the server may have started before the page was loaded. */
export async function resume(kind) {
  const status = await call("status", { kind });
  return status && follow(kind, status);
}

async function follow(kind, status, about) {
  const own = (tasks[kind] = { ...status, about });
  changed();
  while (own.state === "running") {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    const next = await call("status", { kind }).catch((error) => ({ state: "failed", error: error.message }));
    if (tasks[kind] !== own) return undefined;
    Object.assign(own, next);
    changed();
  }
  return own;
}

/** One button starts and cancels, so the focus stays on it. */
export function starter(kind, label, begin, off = false) {
  if (!isRunning(kind)) return button(label, attempting(begin), { class: "primary", off });
  return button(
    "Cancel",
    attempting(() => call("cancel", { kind })),
    { "aria-label": `Cancel ${kind}` },
  );
}

/** `done` describes the result. */
export function outcome(kind, done) {
  const task = tasks[kind];
  const parts = {
    running: () => [
      h(
        "div.row",
        {},
        h("progress.grow", { value: task.share || null }),
        h("span.faint", {}, `${task.seconds.toFixed(0)} s`),
      ),
      h("pre.log", {}, task.lines.slice(-6).join("\n")),
    ],
    cancelled: () => h("p", {}, tag("cancelled")),
    failed: () => h("p.note.bad", {}, prose(task.error)),
    done: () => done(task.result, task.about),
  };
  return task && h("div.outcome", { "data-state": task.state }, parts[task.state]());
}
