const ROW = 26;
const SPINE = 110; // Vertices stand on one line. Jumps arc to its left, data to its right.
const LABELS = SPINE + 50;

const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function drawGraphs() {
  byId("graphs").hidden = !report.graphs.length;
  for (const graph of report.graphs) {
    const view = element("details", {}, element("summary", {}, graph.name), graphView(graph));
    view.open = graph.vertices.length <= 80;
    byId("graphs").append(view);
  }
}

function graphView({ name, vertices, edges }) {
  const middle = new Map(vertices.map(({ id }, row) => [id, (row + 0.5) * ROW]));
  const labels = vertices.map(vertexLabel);
  const jobsAt = LABELS + 24 + 7.5 * labels.reduce((longest, label) => Math.max(longest, label.length), 0);
  const width = jobsAt + 360;
  const marks = vertices.flatMap(({ id, kind }, row) => [
    shape("circle", { cx: SPINE, cy: middle.get(id), r: 4, class: kind === "task" ? "" : "structure" }),
    shape("text", { x: LABELS, y: middle.get(id), class: kind === "task" ? "" : "quiet" }, labels[row]),
  ]);
  const lines = edges.map((edge) => edgeView(edge.kind, middle.get(edge.from), middle.get(edge.to)));
  const attributes = { width, height: vertices.length * ROW, role: "img", "aria-label": `The plan of ${name}` };
  return shape("svg", attributes, jobBands(vertices, jobsAt, width), lines, marks);
}

function vertexLabel({ kind, label }) {
  return kind === "task" || label.toLowerCase().startsWith(kind) ? label : [kind, label].filter(Boolean).join(": ");
}

function edgeView(kind, from, to) {
  const span = Math.abs(to - from) / ROW;
  const reach = Math.min(10 + 22 * Math.log2(span + 1), kind === "data" ? 55 : 135);
  const bend = SPINE + (kind === "data" ? reach : kind === "ok" && span === 1 ? 0 : -reach);
  return shape("path", { class: `edge-${kind}`, d: `M${SPINE} ${from}C${bend} ${from} ${bend} ${to} ${SPINE} ${to}` });
}

// A band behind each stretch of vertices that share a Job.
function jobBands(vertices, labelAt, width) {
  const bands = [];
  vertices.forEach(({ link }, row) => {
    if (!link) return;
    if (bands.at(-1)?.link === link) bands.at(-1).last = row;
    else bands.push({ link, first: row, last: row });
  });
  return bands.flatMap(({ link, first, last }) => [
    shape("rect", { x: 0, y: first * ROW + 2, width, height: (last - first + 1) * ROW - 4, rx: 6 }),
    shape("text", { x: labelAt, y: (first + 0.5) * ROW, class: "quiet" }, link),
  ]);
}
