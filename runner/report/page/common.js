"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Worst first. Each result has a mark, so that colour is never the only sign.
const STATUSES = {
  unknown: { mark: "?", name: "unknown" },
  unreachable: { mark: "!", name: "unreachable" },
  failed: { mark: "×", name: "failed" },
  excused: { mark: "×", name: "ignored or rescued" },
  changed: { mark: "~", name: "changed" },
  ok: { mark: "·", name: "ok" },
  skipped: { mark: "–", name: "skipped" },
};
const rank = (status) => Object.keys(STATUSES).indexOf(status);
const kindOf = (look) => (look.excused ? "excused" : look.status);
const countOf = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const duration = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
const titleOf = (column) => (column.handler ? "handler: " : "") + column.name;

// The only way that data enters the page: `append` makes text nodes of strings.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const note = (text, style = "") => text && element("p", { class: style }, text);

function groupBy(members, keyOf) {
  const groups = new Map();
  for (const member of members) {
    const key = keyOf(member);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(member);
  }
  return [...groups.values()];
}

function nameList(names) {
  if (names.length <= 6) return note(names.join(", "));
  const summary = element("summary", {}, `${names.slice(0, 3).join(", ")} and ${names.length - 3} more`);
  return element("details", {}, summary, note(names.join(", "), "quiet"));
}

// The results of one task on some hosts, with equal ones shown once.
function resultsView(column, hosts) {
  return groupBy(hosts, (host) => column.cells[host.index][0]).map((group) => {
    const look = report.looks[column.cells[group[0].index][0]];
    const slowest = Math.max(...group.map((host) => column.cells[host.index][1]));
    const time = (group.length > 1 ? `${group.length} nodes, at most ` : "") + duration(slowest);
    const lines = look.lines.map(([text, style]) => element("span", { class: style }, `${text}\n`));
    return element(
      "div",
      { class: "result" },
      element("b", { class: look.status }, look.status),
      element("span", { class: "quiet" }, ` (${[look.flags, time].filter(Boolean).join("; ")})`),
      nameList(group.map((host) => host.name)),
      lines.length && element("pre", {}, lines),
    );
  });
}

function hostStory(host) {
  return [
    note(host.reason),
    note(host.rolled_back && "The node put back the files that this run had changed.", "warning"),
    note(host.remedy, "remedy"),
    ...host.notices.map((notice) => note(notice, "warning")),
  ];
}

report.hosts.forEach((host, index) => (host.index = index));
const lookAt = (column, host) => report.looks[column.cells[host.index]?.[0]];
const statusOf = (host) => host.status ?? "not finished";
