// Draw the server's answer.

import { byId, code, el } from "./dom.js";

const ORDER = ["failed", "errored", "passed", "skipped"];

/** Text in which `backticks` mark code. */
const prose = (text) => text.split(/`([^`]+)`/).map((s, n) => (n % 2 ? el("code", {}, s) : s));

export function showProblems(list, diagnostics, goTo) {
  const row = (problem) =>
    el(
      "button",
      { type: "button", className: problem.severity, onclick: () => goTo(problem) },
      el("code", {}, `${problem.file}:${problem.line}:${problem.column}`),
      problem.severity !== "error" && el("strong", {}, ` ${problem.severity}:`),
      ` ${problem.message}`,
      problem.hint && el("span", { className: "hint" }, problem.hint),
    );
  list.replaceChildren(...diagnostics.map((problem) => el("li", {}, row(problem))));
}

export function showNoVerdict(reason, normalForm = "") {
  showVerdict("none", "No verdict", "", [el("li", {}, reason)]);
  for (const id of ["rules", "test"]) byId(id).replaceChildren();
  byId("form").replaceChildren(code(normalForm));
}

/** `link` makes a node of a rule's name. */
export function showDecision({ verdict, explanation, normal_form, test }, link) {
  const reason = (className, label) => (item) =>
    el(
      "li",
      { className },
      el("div", { className: "origin" }, label, link(item.rule), item.field && ` at ${item.field}`),
      el("p", {}, item.message ?? `${item.name}: ${item.reason}`),
      item.hint && el("p", { className: "hint" }, ...prose(item.hint)),
    );
  showVerdict(
    verdict.allowed ? "allowed" : "denied",
    verdict.allowed ? "Allowed" : "Denied",
    `${verdict.status} · ${verdict.operation}`,
    [
      ...verdict.violations.map(reason("violation", "")),
      ...verdict.warnings.map(reason("warning", "Warning from ")),
      ...verdict.exceptions.map(reason("exception", "Exempt from ")),
      ...Object.entries(verdict.defaults ?? {})
        .map(([rule, fields]) => ({ rule, message: fields.join(", ") }))
        .map(reason("exception", "Filled in by ")),
      ...(verdict.patch ?? []).map(({ path, value }) =>
        el("li", { className: "exception" }, el("p", {}, `${path} = ${JSON.stringify(value)}`)),
      ),
    ],
  );
  showRules(explanation, link);
  byId("form").replaceChildren(code(normal_form));
  byId("test").replaceChildren(code(test));
}

function showVerdict(className, title, detail, reasons) {
  byId("verdict").className = className;
  byId("verdict").replaceChildren(
    el("div", { className: "headline" }, el("h2", {}, title), el("code", {}, detail)),
    el("ul", {}, ...reasons),
  );
}

// What the user has folded or unfolded stays so while they type.
const unfolded = new Map();

function showRules(explanation, link) {
  // Of the skipped rules, those that were asked about this call come first.
  const rank = ({ result, values }) => 2 * ORDER.indexOf(result) + !Object.keys(values).length;
  const rules = explanation.toSorted((a, b) => rank(a) - rank(b));
  const none = el("p", { className: "empty" }, "No rule governs this call.");
  byId("rules").replaceChildren(...(rules.length ? rules.map((r) => rule(r, link)) : [none]));
}

function rule({ rule, mode, result, why, values, violations }, link) {
  const open = unfolded.get(rule) ?? ["failed", "errored"].includes(result);
  const read = Object.entries(values).flatMap(([expression, value]) => [
    el("dt", {}, expression),
    el("dd", {}, JSON.stringify(value)),
  ]);
  const summary = el(
    "summary",
    { onclick: () => unfolded.set(rule, !details.open) },
    el("span", { className: `badge ${result}` }, result),
    el("code", {}, rule),
    mode !== "deny" && el("span", { className: "badge" }, mode),
  );
  const details = el(
    "details",
    { open },
    summary,
    why && el("p", {}, why),
    // The verdict leaves out what an audit rule found.
    ...(mode === "audit" ? violations.map(({ message }) => el("p", {}, message)) : []),
    read.length && el("dl", {}, ...read),
    el("p", {}, link(rule, "Go to the rule")),
  );
  return details;
}
