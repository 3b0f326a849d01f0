const FOLDED_ROWS = 12; // as in .folded
const words = new Intl.Collator(undefined, { numeric: true });

// Numbers come before text. Empty cells come last in both directions.
function compare(a, b, sign) {
  if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
  const x = a.dataset.key, y = b.dataset.key;
  if (!x || !y) return sign * (!x - !y || words.compare(a.textContent, b.textContent));
  return sign * (x - y || words.compare(a.textContent, b.textContent));
}

for (const listing of document.querySelectorAll(".listing")) {
  const body = listing.querySelector("tbody"), heads = [...listing.querySelectorAll("th")];
  heads.forEach((head, at) => head.addEventListener("click", () => {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[at], b.cells[at], sign)));
  }));

  // Folded here, so that a viewer that runs no scripts shows every row.
  if (body.rows.length <= 2 * FOLDED_ROWS) continue;
  const more = listing.querySelector(".more");
  const toggle = () => {
    const isFolded = listing.classList.toggle("folded");
    more.textContent = isFolded ? `Show all ${body.rows.length} rows` : "Show fewer rows";
  };
  more.addEventListener("click", () => {
    toggle();
    if (listing.classList.contains("folded")) listing.scrollIntoView({ block: "nearest" });
  });
  more.hidden = false;
  toggle();
}
