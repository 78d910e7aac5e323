"use strict";

const table = document.querySelector("table.sortable");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const alphabet = new Intl.Collator(undefined, { numeric: true });

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = (a, b) => (column ? a.dataset.value - b.dataset.value : alphabet.compare(a.textContent, b.textContent));
    rows.sort((a, b) => sign * compare(a.cells[column], b.cells[column]));
    table.tBodies[0].replaceChildren(...rows);
  });
});

document.querySelector("input[type=search]")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
});

const matrix = document.querySelector("#matrix svg");
const tip = document.querySelector("#matrix output");
const names = matrix.querySelectorAll(".name");

// Follows a cell to its two names, which in a large matrix are far away.
function point(event) {
  const cell = event.type === "pointerleave" ? null : event.target.closest(".cell");
  const cross = matrix.querySelector(".cross");
  for (const text of matrix.querySelectorAll(".lit")) text.classList.remove("lit");
  cross.removeAttribute("d");
  tip.hidden = !cell;
  if (!cell) return;

  const { row, column, note } = cell.dataset;
  const side = matrix.dataset.side;
  const size = side * names.length;
  cross.setAttribute("d", `M0 ${row * side}h${size}v${side}H0zM${column * side} 0h${side}V${size}h-${side}z`);
  [row, column].forEach((place, axis) => names[place].querySelectorAll("text")[axis].classList.add("lit"));
  tip.textContent = `Labelled: ${names[row].dataset.name}\nAnswered: ${names[column].dataset.name}\nRows: ${note}`;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}

for (const type of ["pointermove", "pointerdown", "pointerleave"]) matrix.addEventListener(type, point);
