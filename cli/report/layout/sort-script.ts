/** Runs in the page, and turns each heading into a button that sorts. Without it the tables keep their order. */
export const SORT_SCRIPT = `
const collator = new Intl.Collator('en', { numeric: true });
for (const heading of document.querySelectorAll('thead th')) {
  const body = heading.closest('table').tBodies[0];
  if (body.rows.length < 2) continue;
  const isFigure = heading.classList.contains('figure');
  const button = document.createElement('button');
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener('click', () => {
    const was = heading.getAttribute('aria-sort');
    const sign = (was ? was === 'ascending' : isFigure) ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute('aria-sort');
    heading.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: isFigure ? cell.dataset.value : cell.textContent };
    });
    // An unknown figure is not a small one, so it comes last either way.
    rows.sort((a, b) => !a.key - !b.key || sign * (isFigure ? a.key - b.key : collator.compare(a.key, b.key)));
    body.replaceChildren();
    for (const { row } of rows) body.append(row);
  });
}
`;
