// Small pieces that several panels show.

import { h } from "./dom.js";

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const lines = ({ line, end_line }) => (line === end_line ? `${line}` : `${line}–${end_line}`);
export const gain = (value) => `${value.toFixed(value < 10 ? 1 : 0)}×`;
export const tag = (text, tone) => h("span.tag", { class: tone }, text);
export const empty = (title, ...more) =>
  h(
    "div.empty",
    {},
    h("strong", {}, title),
    more.map((x) => h("p", {}, prose(x))),
  );

/** annopt's messages have names in backticks. */
export function prose(text) {
  return text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

export function sentence(text) {
  return prose(text.replace(/^[a-z]/, (first) => first.toUpperCase()) + (/[.?]$/.test(text) ? "" : "."));
}

export function verdict(finding) {
  if (finding.status !== "optimized") return tag("skipped", "warn");
  return tag(finding.gain ? gain(finding.gain) : "rewritten", "good");
}

/** One that is `off` keeps the focus, which a disabled button would lose. */
export function button(label, onclick, { off, ...properties } = {}) {
  return h(
    "button",
    { type: "button", onclick: off ? null : onclick, "aria-disabled": Boolean(off), ...properties },
    label,
  );
}

export function switcher(label, choices, chosen, choose) {
  const one = ([value, text]) => button(text, () => choose(value), { "aria-pressed": value === chosen });
  return h("div.switcher", { role: "group", "aria-label": label }, Object.entries(choices).map(one));
}

export function codeLine(number, tokens, properties) {
  const text = tokens.map(([kind, piece]) => (kind === "text" ? piece : h("span", { class: kind }, piece)));
  return h("div.line", { "data-line": number, ...properties }, h("span.text", {}, text));
}

/** In an image, an SVG can run nothing. */
export function picture(svg, alt) {
  return h("img.picture", { alt, src: `data:image/svg+xml,${encodeURIComponent(svg.toWellFormed())}` });
}

export function copyable(command, label) {
  async function copy({ currentTarget: pressed }) {
    await navigator.clipboard.writeText(command);
    pressed.classList.add("copied");
    pressed.addEventListener("blur", () => pressed.classList.remove("copied"), { once: true });
  }
  const words = command.split(" ").map((word) => [h("span", {}, word), " "]);
  return h(
    "div.command",
    {},
    h("code", {}, words),
    button("Copy", copy, { "aria-label": `Copy the command to ${label}` }),
  );
}

/** For a list or a row of buttons with one tab stop: the arrow keys move within it. */
export function rove(event) {
  const items = [...event.currentTarget.querySelectorAll("button")];
  const at = items.indexOf(document.activeElement);
  const moves = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: -1 };
  if (event.key in moves && !event.altKey) {
    event.preventDefault();
    items.at(moves[event.key] % items.length)?.focus();
  }
}

/** Scrolls a pane, and only that, unless the line is in sight. */
export function reveal(pane, line, { always = false } = {}) {
  if (!pane || !line) return;
  const top = line.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (always || top < 0 || top > pane.clientHeight - 120) pane.scrollTop += top - 72;
}
