// Runs at the end of a report: clicks what a reader would, and posts what the page then shows.
addEventListener("load", () => {
  const sorted = {};
  for (const listing of document.querySelectorAll(".listing")) {
    listing.querySelectorAll("th button").forEach((button, at) => {
      const click = () => {
        button.click();
        return [...listing.querySelector("tbody").rows].map((row) => row.cells[at].textContent);
      };
      sorted[`${listing.id} ${button.textContent}`] = [click(), click()];
    });
  }
  const items = () => [...document.querySelectorAll("#items tbody tr")].filter((row) => row.offsetHeight);
  const visible = [items().length];
  document.querySelector("#items .more")?.click();
  visible.push(items().length);
  const page = document.documentElement;
  parent.postMessage({
    place, sorted, visible,
    title: document.title,
    text: document.querySelector("main").textContent,
    images: document.images.length,
    requests: performance.getEntriesByType("resource").length,
    overflow: page.scrollWidth - page.clientWidth,
  }, "*");
});
