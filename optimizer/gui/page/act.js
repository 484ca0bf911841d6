// Act: check and time what is shown, and keep it.

import { absence } from "./browse.js";
import { h } from "./dom.js";
import { button, copyable, count, picture, prose, tag } from "./parts.js";
import { attempting, call, changed, choice, draft, edit, notify, refresh, show, state } from "./state.js";
import { isRunning, outcome, start, starter } from "./tasks.js";

export const TRIALS = ["verify", "benchmark", "tune"];
const own = { seconds: 60, isWriting: false };

const writing = (action, done) =>
  attempting(async () => {
    own.isWriting = true;
    await action(state.view).finally(() => (own.isWriting = false));
    notify(done);
    await refresh();
  });

const save = writing(async () => {
  const [kept, given] = [draft(), choice()];
  Object.assign(kept, {
    stamp: await call("save_schedules", { choice: given, stamp: kept.stamp }),
    saved: given.edits,
  });
}, "The schedule is saved.");
const apply = writing(
  ({ stamp, result }) => call("apply", { choice: choice(), stamp, result }),
  "The rewrite is applied.",
);
const revert = writing(({ file, stamp }) => call("revert", { file, stamp }), "The file has its original bytes again.");

function keeping({ schedules, is_saved, on_disk, faults, output, commands }) {
  const isOff = state.isBusy || own.isWriting;
  const hasRewrite = output.some((run) => run.kind !== "same");
  const states = {
    original: hasRewrite ? "The file on disk has no fast path." : "No region of this file is rewritten.",
    applied: "The file on disk has this rewrite.",
    other: "The file on disk has another rewrite than the one shown.",
  };
  const files = Object.entries(schedules);
  return h(
    "aside.scroll",
    { "aria-label": "Keep" },
    faults.map((each) => h("p.note.bad", {}, prose(`First mend the schedule: ${each}.`))),
    h(
      "section.part",
      { key: "source" },
      h("h2", {}, "The source"),
      h("p.faint", {}, states[on_disk]),
      h(
        "p.row",
        {},
        button("Apply the rewrite", apply, {
          class: "primary",
          off: isOff || faults.length || on_disk === "applied" || !hasRewrite,
        }),
        button("Revert", revert, { off: isOff || on_disk === "original" }),
      ),
      copyable(commands.apply, "apply"),
      !is_saved && h("p.faint", {}, "Save the schedule before you run this command."),
      on_disk !== "original" && copyable(commands.revert, "revert"),
    ),
    h(
      "section.part",
      { key: "schedule" },
      h("h2", {}, "The schedule"),
      !files.length &&
        h(
          "p.faint",
          {},
          is_saved
            ? "Each region follows its recipe."
            : "Each region follows its recipe again. Saving removes the schedule files.",
        ),
      h(
        "p",
        { key: "save" },
        button("Save the schedule", save, { class: "primary", off: isOff || faults.length || is_saved }),
      ),
      files.map(([name, text]) => [h("p.faint", {}, name), h("pre.log", {}, text)]),
    ),
  );
}

function verified({ verification, text }) {
  const statuses = verification.regions.map((each) => each.status);
  const isWrong = verification.difference || statuses.includes("mismatch");
  const isWhole = statuses.length > 0 && statuses.every((each) => each === "passed");
  return [
    h("p", {}, isWrong ? tag("mismatch", "bad") : isWhole ? tag("passed", "good") : tag("not all checked", "warn")),
    h("pre.log", {}, text),
  ];
}

function timed({ original, rewritten, speedup }) {
  const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
  const longest = Math.max(median(original), median(rewritten));
  const bar = (label, times) => [
    h("span", {}, label),
    h("span.bar", { class: label === "rewritten" && (speedup > 1 ? "good" : "bad"), "--share": median(times) / longest }),
    h(
      "span",
      {},
      `${median(times).toFixed(3)} s `,
      h("span.faint", {}, `(${Math.min(...times).toFixed(3)}–${Math.max(...times).toFixed(3)})`),
    ),
  ];
  const [slower, faster] = speedup > 1 ? [original, rewritten] : [rewritten, original];
  const isNoisy = Math.max(...faster) >= Math.min(...slower);
  const chart = h(
    "div.row",
    {},
    h("div.figures", {}, h("div", {}, h("b", {}, `${speedup.toFixed(2)}×`), "measured speedup")),
    h("div.bars.grow", {}, bar("original", original), bar("rewritten", rewritten)),
  );
  return [chart, isNoisy && h("p.note.warn", {}, "The times of the two overlap, so the difference may be noise.")];
}

function tuned({ file, text, chart, edits }) {
  function use() {
    edit(...edits);
    show("steer");
  }
  return [
    h("pre.log", {}, text),
    edits.length > 0 &&
      h(
        "p",
        {},
        button(`Use ${count(edits.length, "tuned schedule")}`, use, {
          class: "primary",
          off: file !== state.file,
        }),
      ),
    picture(chart, "The best time against the trials"),
  ];
}

function trial(kind, title, what, done, { controls, seconds, needsProgram = true } = {}) {
  const { file, result, faults, commands, on_disk, is_saved } = state.view;
  const isTune = kind === "tune";
  const isBare = needsProgram && !state.overview.program;
  const isOff = isBare || state.isBusy || TRIALS.some(isRunning) || (!isTune && faults.length > 0);
  const begin = () => start(kind, { choice: choice(), ...(isTune ? { seconds } : { result }) }, { file, result });
  const doubt = (found, about) =>
    isTune
      ? found.file !== file && `This result is for ${found.file}.`
      : !about
        ? "This result is from before the page was loaded."
        : (about.file !== file || about.result !== result) && "This result is for another file or an earlier rewrite.";
  const command = isTune ? commands.tune?.replace("tune", `tune --seconds ${seconds}`) : commands[kind];
  const caveat =
    on_disk === "other"
      ? "This command takes the rewrite on disk. Apply or revert first."
      : on_disk === "original" && !is_saved && "Save the schedule before you run this command.";
  const missing =
    "It needs your program: start `annopt gui` with `--build CMD --run CMD`, or put `program` in `.annopt.yaml`.";
  return h(
    "section.card",
    { key: kind, "aria-label": title },
    h(
      "div.row",
      {},
      h("div.grow", {}, h("h2", {}, title), h("p.faint", {}, prose(isBare ? missing : what))),
      !isBare && controls,
      starter(kind, title, begin, isOff),
    ),
    outcome(kind, (found, about) => [
      doubt(found, about) && h("p.note.warn", {}, doubt(found, about)),
      done(found),
    ]),
    command && copyable(command, kind),
    kind === "verify" && caveat && h("p.faint", {}, caveat),
  );
}

export function act() {
  if (!state.view) return h("div.work.whole", {}, absence());
  const { program } = state.overview;
  const oninput = ({ target }) => changed(void (own.seconds = target.value));
  const controls = h(
    "label.field",
    {},
    h("span", {}, "seconds"),
    h("input", { type: "number", min: 1, value: own.seconds, oninput }),
  );
  const verifies = program
    ? "Compares your program's results before and after."
    : "Calls each rewritten function and its original on generated arguments.";
  return [
    keeping(state.view),
    h(
      "div.work.scroll.stack",
      {},
      state.view.mode.target === "cuda" &&
        h(
          "p.note",
          { key: "gpu" },
          "Verify and Benchmark run the OpenMP version. Tune builds the kernels with your commands.",
        ),
      program &&
        isRunning("scan") &&
        h("p.note.warn", { key: "scan" }, "The ranking is being updated, which disturbs any timing until it is done."),
      trial("verify", "Verify", verifies, verified, { needsProgram: false }),
      trial("benchmark", "Benchmark", "Times whole runs of your program, original and rewritten in turns.", timed),
      trial("tune", "Tune", "Searches for schedules that beat the recipes on this machine.", tuned, {
        controls,
        seconds: Number(own.seconds),
      }),
      program &&
        h(
          "p.faint",
          {},
          "In a copy of the folder, ",
          h("code", {}, program[0]),
          " builds the program and ",
          h("code", {}, program[1]),
          " runs it.",
        ),
    ),
  ];
}
