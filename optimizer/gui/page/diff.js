// The source beside its rewrite. A fast path is far longer than its region, so each side scrolls by itself.

import { h, remembered } from "./dom.js";
import { button, codeLine, count, reveal, switcher } from "./parts.js";
import { changed, site, state } from "./state.js";

const BLOCK = 50;
const own = { showsKernels: true, last: null, fresh: new Set(), revealed: null };
const plain = (tokens) =>
  tokens
    .map(([, text]) => text)
    .join("")
    .trim();
const pane = (side) => document.querySelector(`.code.${side}`);
const lineOf = (side, number) => pane(side)?.querySelector(`[data-line="${number}"]`);

/** Each run, with its first line in the output. */
function numbered(runs) {
  let next = 1;
  return runs.map((run) => ({ ...run, first: (next += run.count) - run.count }));
}

/** What the last change has brought: the lines that the view before it lacked. */
function noteFresh(view) {
  const texts = (each) => [...each.output.flatMap((run) => run.lines), ...each.kernels].map(plain);
  const old = own.last?.file === view.file && own.last.mode.target === view.mode.target && new Set(texts(own.last));
  own.fresh = new Set(old ? texts(view).filter((text) => !old.has(text)) : []);
  own.last = view;
}

const added = (number, tokens, kind) =>
  codeLine(number, tokens, { class: [kind, own.fresh.has(plain(tokens)) && "fresh"] });

const before = remembered((view, chosen) => {
  const { line: first, end_line: last } = view.sites[chosen].finding;
  const gaps = Map.groupBy(
    numbered(view.output).filter((run) => ["added", "support"].includes(run.kind)),
    (run) => run.line,
  );
  function gap(line) {
    const runs = gaps.get(line);
    const target = runs?.find((run) => run.kind === "added") ?? runs?.[0];
    function go() {
      own.showsKernels = false;
      changed(() => reveal(pane("after"), lineOf("after", target.first), { always: true }));
    }
    return (
      runs &&
      button(
        `+ ${count(
          runs.reduce((sum, run) => sum + run.count, 0),
          "line",
        )}`,
        go,
        { class: "gap" },
      )
    );
  }
  const line = (tokens, at) => [
    gap(at + 1),
    codeLine(at + 1, tokens, { class: first <= at + 1 && at < last && "chosen" }),
  ];
  return [view.source.map(line), gap(view.source.length + 1)];
});

/** The browser lays out only those blocks that are in sight. */
function inBlocks(lines) {
  const blocks = Map.groupBy(lines, (_, at) => Math.floor(at / BLOCK));
  return [...blocks.values()].map((each) => h("div.block", { "--lines": each.length }, each));
}

const after = remembered((view, showsKernels) => {
  if (showsKernels) return inBlocks(view.kernels.map((tokens, at) => added(at + 1, tokens, "added")));
  return numbered(view.output).map(({ kind, line, count: length, lines, first }) => {
    const kept = (tokens, at) => codeLine(first + at, tokens);
    if (kind === "same") return inBlocks(view.source.slice(line - 1, line - 1 + length).map(kept));
    const made = lines.map((tokens, at) => added(first + at, tokens, kind === "changed" ? kind : "added"));
    if (kind !== "support") return inBlocks(made);
    return h("details", {}, h("summary.gap", {}, `${count(length, "line")} of support for all fast paths`), made);
  });
});

/** Within the fast path: the first code that is new, or else its first loop or kernel. */
function revealChange(showsKernels, always) {
  const { finding, output_line } = site();
  const start = showsKernels ? 0 : output_line;
  const name = finding.function.split("::").at(-1);
  const isFirst = ({ textContent: text }) =>
    showsKernels ? text.includes("__global__") && text.includes(name) : /^\s*(for|while) \(/.test(text);
  const lines = [...pane("after").querySelectorAll(".block > .line")].filter((each) => each.dataset.line >= start);
  const loop = () => lines.find(isFirst) ?? lines[0];
  const line = always ? loop() : lines.find((each) => each.matches(".fresh:not(:has(.comment))"));
  reveal(pane("after"), line, { always });
}

export function diff() {
  const { view } = state;
  const showsKernels = own.showsKernels && view.kernels.length > 0;
  const key = `${view.file}:${state.site}:${showsKernels}:${site().finding.status}`;
  if (own.last !== view || own.revealed !== key) {
    const isNew = own.revealed !== key;
    if (own.last !== view) noteFresh(view);
    own.revealed = key;
    changed(() => {
      if (isNew) reveal(pane("before"), pane("before")?.querySelector(".chosen"));
      if (pane("after") && site()?.output_line) revealChange(showsKernels, isNew);
    });
  }
  const name = view.file.split("/").at(-1);
  const more = view.output.filter((run) => run.kind !== "same").reduce((sum, run) => sum + run.count, 0);
  const files = { source: name, kernels: name.replace(/\.[^.]*$/, ".cu") };
  const choose = (which) => changed(void (own.showsKernels = which === "kernels"));
  const side = (kind, label, body) =>
    h("div.code", { class: kind, tabindex: 0, role: "region", "aria-label": label }, body);
  return h(
    "div.work.diff",
    { key: "diff", class: state.isBusy && "stale" },
    h("div.toolbar", {}, h("h2", {}, "Original")),
    h(
      "div.toolbar",
      {},
      h("h2", {}, "Rewritten"),
      h("span.faint.grow", {}, `+ ${count(showsKernels ? view.kernels.length : more, "line")}`),
      own.fresh.size > 0 && h("span.legend", { key: "legend" }, "new in the last change"),
      view.kernels.length > 0 && switcher("Output", files, showsKernels ? "kernels" : "source", choose),
    ),
    side("before", "Original", before(view, state.site)),
    side("after", "Rewritten", after(view, showsKernels)),
  );
}

diff.leave = () => (own.revealed = null);
