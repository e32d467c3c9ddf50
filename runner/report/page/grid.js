const CELLS_A_PAGE = 10000;
let rows = []; // Each is a list of hosts with equal results.
let columns = [];
let pages = 1;

function filtered() {
  const fields = byId("filters").elements;
  const has = (text, field) => text.toLowerCase().includes(field.value.trim().toLowerCase());
  const status = fields.status.value;
  const isWanted = (column, host) => {
    const look = lookAt(column, host);
    return look && (!status || kindOf(look) === status);
  };
  const tasks = report.columns.filter((column) => has(titleOf(column), fields.task));
  const hosts = report.hosts
    .filter((host) => has(host.name, fields.node))
    .filter((host) => !status || host.status === status || tasks.some((column) => isWanted(column, host)));
  return {
    hosts,
    tasks: tasks.filter((column) => hosts.some((host) => isWanted(column, host))),
    isWanted,
    fold: fields.fold.checked,
  };
}

function drawGrid({ hosts, tasks, fold }) {
  columns = tasks;
  const signature = (host) =>
    JSON.stringify([host.status, host.reason, host.notices, columns.map((column) => column.cells[host.index]?.[0])]);
  const oddestFirst = (a, b) => rank(a[0].status) - rank(b[0].status) || a.length - b.length;
  rows = groupBy(hosts, signature).sort(oddestFirst);
  if (!fold) rows = rows.flat().map((host) => [host]);
  const visible = rows.slice(0, pages * Math.ceil(CELLS_A_PAGE / (columns.length + 1)));
  byId("grid").replaceChildren(gridHead(), element("tbody", {}, visible.map(gridRow)));
  byId("grid").querySelector("tbody th")?.setAttribute("tabindex", 0);
  byId("more").hidden = visible.length === rows.length;
  byId("shown").value = `${hosts.length} of ${countOf(report.hosts.length, "node")}, ${countOf(columns.length, "task")}`;
}

function gridHead() {
  const plays = groupBy(columns, (column) => column.playNumber).map((group) => {
    const name = (group[0].verifying ? "verify: " : "") + group[0].play;
    return element("th", { class: "play", colspan: group.length, title: name }, name);
  });
  const tasks = columns.map((column) =>
    element("th", { scope: "col", title: titleOf(column) }, element("span", {}, titleOf(column))),
  );
  const corner = () => element("th", { class: "node" });
  return element("thead", {}, element("tr", {}, corner(), plays), element("tr", {}, corner(), tasks));
}

function gridRow(hosts) {
  const [host] = hosts;
  const others = hosts.length > 1 && element("span", { class: "quiet" }, ` and ${hosts.length - 1} more`);
  const name = element("th", { class: `node ${host.status}`, scope: "row", title: host.name }, host.name, others);
  const cells = columns.map((column) => {
    const look = lookAt(column, host);
    if (!look) return element("td", { title: "not run" });
    const { mark, name } = STATUSES[kindOf(look)];
    return element("td", { "data-status": kindOf(look), title: `${name}: ${column.name}` }, mark);
  });
  return element("tr", {}, name, cells);
}

function choose(cell) {
  if (!cell) return;
  if (!cell.hasAttribute("tabindex")) cell.tabIndex = -1;
  cell.focus();
  const hosts = rows[cell.parentElement.sectionRowIndex];
  const column = columns[cell.cellIndex - 1];
  byId("detail").replaceChildren(element("div", {}, ...(column ? cellDetail(column, hosts) : hostDetail(hosts))));
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function cellDetail(column, hosts) {
  const results = lookAt(column, hosts[0]) ? resultsView(column, hosts) : note("This task did not run here.");
  return [element("h3", {}, titleOf(column)), note(column.position, "quiet"), results];
}

function hostDetail(hosts) {
  const [host] = hosts;
  const recap = Object.entries(host.recap).map(([name, count]) => `${name}=${count}`);
  return [
    element("h3", { class: host.status }, statusOf(host)),
    nameList(hosts.map(({ name }) => name)),
    note(`${host.name} : ${recap.join(" ")}`, "quiet"),
    hostStory(host),
  ];
}

function moveChoice(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], Enter: [0, 0] }[event.key];
  if (!step) return;
  event.preventDefault();
  const row = byId("grid").tBodies[0].rows[event.target.parentElement.sectionRowIndex + step[0]];
  choose(row?.cells[event.target.cellIndex + step[1]]);
}
