// Browse: the ranked regions and the files, the source, and what is known of one site.

import { annotate } from "./annotate.js";
import { h, remembered } from "./dom.js";
import {
  button,
  codeLine,
  count,
  empty,
  gain,
  lines,
  prose,
  reveal,
  rove,
  sentence,
  switcher,
  tag,
  verdict,
} from "./parts.js";
import { call, changed, draft, open, refresh, retrace, same, select, show, site, state } from "./state.js";
import { isRunning, resume, start, tasks } from "./tasks.js";

const MOST_REGIONS = 400;
const own = { list: null, filter: "", listing: null, revealed: null };

/** With `again` false, a scan that the server has begun is taken. */
export async function scan(again = true) {
  let task = again ? null : await resume("scan");
  if (task === undefined) return;
  if (!same(task?.result?.mode, state.mode)) task = await start("scan", { mode: state.mode });
  if (!task?.result) return;
  if (!same(task.result.mode, state.mode)) return scan();
  take(task.result);
}

/** Resolves once a source is shown. */
export async function take(listing) {
  if (!listing) return;
  own.listing = listing;
  const first = listing.regions[0];
  changed();
  if (!state.file) await open(first?.file ?? state.overview.files[0], first);
}

/** Those of the open file follow its edits. */
const ranked = remembered((listing, view) => {
  const others = (listing?.regions ?? []).filter((each) => each.file !== view?.file);
  const key = (each) => (each.status === "optimized" ? 1 + (each.gain ?? 0) : 0);
  const all = [...others, ...(view?.sites ?? []).map((each) => each.finding)];
  return all.sort((a, b) => key(b) - key(a) || a.file.localeCompare(b.file) || a.line - b.line);
});

function list(label, items) {
  const stop = Math.max(
    items.findIndex((each) => each.isCurrent),
    0,
  );
  const row = ({ isCurrent, choose, title, below, mark }, at) => {
    const text = h("span.grow", {}, h("span.title", { title }, title), below && h("span.below", {}, below));
    return h("li", {}, button([text, mark], choose, { "aria-current": isCurrent, tabindex: at === stop ? 0 : -1 }));
  };
  return h("ul.list", { key: label, "aria-label": label, onkeydown: rove }, items.map(row));
}

const regionList = remembered((regions, filter, current) => {
  const found = regions.filter((each) => `${each.function} ${each.file} ${each.reason}`.toLowerCase().includes(filter));
  const items = found.slice(0, MOST_REGIONS).map((each) => ({
    isCurrent: each === current,
    choose: () => open(each.file, each),
    title: each.function || "the whole file",
    below: `${each.file}:${lines(each)}`,
    mark: verdict(each),
  }));
  const rest = found.length - items.length;
  return [
    list("Regions", items),
    rest > 0 && h("p.faint.padded", {}, `${count(rest, "more region")}. The filter finds them.`),
  ];
});

const fileList = remembered((names, listing, regions, filter, view, current) => {
  const files = listing?.files ?? names.map((file) => ({ file }));
  const byFile = Map.groupBy(regions, (each) => each.file);
  const items = files
    .filter((each) => each.file.toLowerCase().includes(filter))
    .map(({ file, error, is_rewritten }) => {
      const sites = byFile.get(file) ?? [];
      const done = sites.filter((each) => each.status === "optimized");
      const isApplied = file === view?.file ? view.on_disk !== "original" : is_rewritten;
      const parts = [
        done.length && count(done.length, "region"),
        sites.length > done.length && `${sites.length - done.length} skipped`,
      ];
      return {
        isCurrent: file === current,
        choose: () => open(file),
        title: file,
        below: [...parts, isApplied && "applied"].filter(Boolean).join(" · "),
        mark: error ? tag("error", "bad") : done.length > 0 && verdict(done[0]),
      };
    });
  return list("Files", items);
});

function lists() {
  const regions = ranked(own.listing, state.view);
  const names = state.overview.files;
  const chosen = own.list ?? (own.listing || names.length === 1 ? "regions" : "files");
  const titles = { regions: `Regions ${regions.length}`, files: `Files ${(own.listing?.files ?? names).length}` };
  const set = (key) => (value) => changed(void (own[key] = value));
  const filter = own.filter.toLowerCase();
  return h(
    "aside",
    { "aria-label": "Project" },
    h(
      "div.toolbar",
      {},
      switcher("List", titles, chosen, set("list")),
      h("input.grow", {
        id: "filter",
        type: "search",
        placeholder: "Filter",
        "aria-label": "Filter",
        value: own.filter,
        oninput: (event) => set("filter")(event.target.value),
      }),
    ),
    isRunning("scan") &&
      h(
        "div.row.padded",
        { key: "scan" },
        h("span.faint", {}, own.listing ? "Updating the ranking" : "Ranking"),
        h("progress.grow", { value: tasks.scan.share || null }),
      ),
    (tasks.scan?.error && h("p.note.bad", { key: "error" }, prose(tasks.scan.error))) || null,
    h(
      "div.scroll",
      { key: "list" },
      chosen === "regions"
        ? regionList(regions, filter, site()?.finding)
        : fileList(names, own.listing, regions, filter, state.view, state.file),
    ),
  );
}

/** For each line, the innermost site that holds it. */
export function sitesByLine(view) {
  const found = new Map();
  const size = ([, { finding }]) => finding.end_line - finding.line;
  for (const [at, { finding }] of [...view.sites.entries()].sort((a, b) => size(b) - size(a))) {
    for (let line = finding.line; line <= finding.end_line; line++) found.set(line, at);
  }
  return found;
}

const source = remembered((view, chosen) => {
  const owners = sitesByLine(view);
  const { finding, blame } = view.sites[chosen] ?? {};
  return view.source.map((tokens, at) => {
    const line = at + 1;
    const owner = view.sites[owners.get(line)]?.finding;
    const isBlamed = blame?.file === view.file && blame.line === line;
    return codeLine(line, tokens, {
      class: [
        owner?.status,
        finding && finding.line <= line && line <= finding.end_line && "chosen",
        isBlamed && "blamed",
      ],
      "data-label": isBlamed ? "to blame" : owner?.line === line && owner.gain ? gain(owner.gain) : null,
      onclick: owner && (() => select(owners.get(line))),
    });
  });
});

function bytes(value) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 5);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${" kMGTP"[power].trim()}B`;
}

const fact = (title, ...body) => h("section.fact", {}, h("h3", {}, title), body);

function rewritten({ patterns, reason, steps, guards, traffic, missing_flags, gain: factor }) {
  const remarks = reason.split("; ").slice(steps.length ? 1 : 0);
  return [
    h(
      "div.figures",
      {},
      h("div", {}, h("b", {}, factor ? gain(factor) : "–"), "estimated gain"),
      traffic &&
        h(
          "div",
          { title: `If each unknown size is ${traffic.length}` },
          h("b", {}, bytes(traffic.after)),
          traffic.before === traffic.after ? "moved, as before" : `moved, from ${bytes(traffic.before)}`,
        ),
    ),
    missing_flags.length > 0 && h("p.note.warn", {}, prose(`Its threads need \`${missing_flags.join(" ")}\`.`)),
    fact(
      "Pattern",
      h("p.row.wrap", {}, patterns.length ? patterns.map((each) => tag(each, "accent")) : prose(reason.split(":")[0])),
      remarks.map((each) => h("p", {}, sentence(each))),
    ),
    fact(
      "Guards",
      guards.length
        ? h(
            "ul.plain",
            {},
            guards.map((each) => h("li", {}, each)),
          )
        : h("p.faint", {}, "It needs none."),
    ),
    steps.length > 0 &&
      fact(
        "Steps",
        h(
          "ol.plain",
          {},
          steps.map((each) => h("li", {}, each)),
        ),
      ),
  ];
}

function skipped({ finding, blame, remedy }) {
  const [advice, ...example] = remedy.split("\n");
  const unknown =
    finding.code === "unknown-call" && example.length > 0 && finding.reason.match(/calls `([\w:]+)`/)?.[1];
  return [
    fact("Why it is skipped", h("p", {}, sentence(finding.reason))),
    blame &&
      fact(
        "The line to blame",
        h("p.faint", {}, `${blame.file}:${blame.line}`),
        blame.text.trim() && h("pre.blame", {}, blame.text.trim()),
      ),
    fact("What would help", h("p", {}, sentence(advice.replace(/:$/, "").replace("`--schedule`", "Steer")))),
    unknown &&
      h(
        "p",
        {},
        button(`Annotate ${unknown}`, () => annotate(unknown), { class: "primary" }),
      ),
  ];
}

function details() {
  const { finding, takes_steps } = site();
  return h(
    "div.details.scroll",
    { role: "region", "aria-label": "Details", tabindex: 0 },
    h(
      "div.row",
      {},
      h("h2.grow", {}, finding.function || "The whole file"),
      takes_steps && button("Steer", () => show("steer")),
    ),
    h("p.faint", {}, `Line${finding.line === finding.end_line ? "" : "s"} ${lines(finding)}`),
    finding.status === "optimized" ? rewritten(finding) : skipped(site()),
    state.view.notes.map((each) => h("p.note.warn", {}, sentence(each))),
  );
}

/** What stands for a panel that has no site to show. */
export function absence() {
  if (state.failure) {
    return h(
      "div.empty",
      {},
      h("strong", {}, "This file cannot be opened"),
      h("pre.note.bad", {}, state.failure),
      h(
        "p",
        {},
        button("Try again", refresh),
        " ",
        draft()?.undo.length > 0 && button("Undo the last change", () => retrace("undo")),
      ),
    );
  }
  if (!state.file) return empty("Choose a file", "The regions appear as soon as all files have been read.");
  return state.view
    ? empty("Nothing to optimize here", "This file has no loop and no call of an annotated routine.")
    : empty(`Reading ${state.file}…`);
}

export function browse() {
  const key = `${state.file}:${state.site}`;
  if (state.view && own.revealed !== key) {
    own.revealed = key;
    changed(() => reveal(document.querySelector(".source"), document.querySelector(".source .chosen")));
  }
  const code =
    state.view &&
    h(
      "div.code.source",
      { key: state.file, tabindex: 0, role: "region", "aria-label": "Source" },
      source(state.view, state.site),
    );
  return [
    lists(),
    h("div.work.browse", {}, code ? [code, site() ? details() : h("div.details", {}, absence())] : absence()),
  ];
}

browse.leave = () => (own.revealed = null);
