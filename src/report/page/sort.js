// A click on a column heading cycles through two sort orders and the original order.
const collator = new Intl.Collator(undefined, { numeric: true });

function compareCells(a, b, sign) {
  const [x, y] = [a.dataset.value, b.dataset.value];
  if (x !== undefined && y !== undefined) return sign * (x - y);
  // Cells without a number sort last in both orders.
  if (x !== undefined || y !== undefined) return x === undefined ? 1 : -1;
  return sign * collator.compare(a.textContent, b.textContent);
}

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  const originalRows = [...body.rows];
  const headings = [...table.querySelectorAll("th[scope=col]")];
  headings.forEach((heading, column) => {
    const orders = ["ascending", "descending"];
    if (heading.classList.contains("numeric")) orders.reverse();
    heading.addEventListener("click", () => {
      const order = orders[orders.indexOf(heading.getAttribute("aria-sort")) + 1];
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      table.classList.toggle("sorted", order !== undefined);
      const rows = [...originalRows];
      if (order) {
        heading.setAttribute("aria-sort", order);
        const sign = order === "ascending" ? 1 : -1;
        rows.sort((a, b) => compareCells(a.cells[column], b.cells[column], sign));
      }
      body.append(...rows);
    });
  });
}
