function redraw() {
  const selection = filtered();
  drawGrid(selection);
  drawChanges(selection);
  drawTimings(selection);
}

const filters = byId("filters");
for (const [status, { mark, name }] of Object.entries(STATUSES)) {
  filters.elements.status.append(element("option", { value: status }, name));
  byId("legend").append(element("span", {}, element("b", { "data-status": status }, mark), name), " ");
}
filters.elements.fold.checked = report.hosts.length > 20;
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => {
  pages = 1;
  redraw();
});
byId("more").addEventListener("click", () => {
  pages += 1;
  drawGrid(filtered());
});
byId("grid").addEventListener("click", (event) => choose(event.target.closest("tbody td, tbody th")));
byId("grid").addEventListener("keydown", moveChoice);

drawHeader();
drawAttention();
redraw();
drawGraphs();
