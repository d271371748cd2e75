// Sorts and filters each table, and shows a long one some rows at a time. A row is a tbody, so
// that it keeps its notes. Those not shown at first wait in a script element, as markup.

const ROWS_AT_ONCE = 200;
const TIMES = {'ns': 1e-9, 'µs': 1e-6, 'ms': 1e-3};
const collator = new Intl.Collator('en', {numeric: true});

// The number that a printed figure stands for: "1,200", "≥ 9.41 Gbit/s", "1.2k items/s", "4 KiB".
function valueOf(text) {
  const [, times, digits, unit] = /(×?)(-?\d[\d,.]*(?:e[-+]?\d+)?) ?(\S*)/.exec(text) || [];
  if (!digits) return null;
  const number = Number(digits.replace(/,/g, ''));
  if (times) return 100 * (number - 1);  // It shares a column with changes in percent.
  const [, prefix, binary] = /^([kKMGTP])(i?)(B|bit|pps|$)/.exec(unit) || [];
  if (!prefix) return number * (TIMES[unit] || 1);
  return number * (binary ? 1024 : 1000) ** ('KMGTP'.indexOf(prefix.toUpperCase()) + 1);
}

// Without its interval, its mark, or the dash of an absent figure.
function textOf(cell) {
  if (cell.matches('.absent')) return '';
  const parts = [...cell.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  return parts.map((node) => node.data).join('');
}

class Table {
  constructor(frame) {
    this.find = (selector) => frame.querySelector(selector);
    Object.assign(this, {frame, table: this.find('table'), limit: ROWS_AT_ONCE});
    this.find('.pager').hidden = false;
    this.find('input').addEventListener('input', () => this.show(ROWS_AT_ONCE));
    this.find('.more').addEventListener('click', () => this.show(this.limit + ROWS_AT_ONCE));
    if (!frame.matches('.lone')) this.addSortButtons();
    this.find('.scroll').addEventListener('scroll', () => this.tellOfHiddenColumns());
    const observer = new ResizeObserver(() => this.tellOfHiddenColumns());
    for (const element of [frame, this.table]) observer.observe(element);
  }

  addSortButtons() {
    for (const heading of this.table.querySelectorAll('thead th')) {
      const button = Object.assign(document.createElement('button'), {type: 'button'});
      button.setAttribute('aria-label', `Sort by ${heading.textContent || 'name'}`);
      button.append(...heading.childNodes);
      heading.append(button);
      heading.addEventListener('click', () => this.sort(heading));
    }
  }

  // All of them, in the order chosen. Those that wait are parsed only once they are needed.
  get rows() {
    if (!this.written) {
      const waiting = document.createElement('template');
      waiting.innerHTML = this.find('script').textContent;
      this.sorted = this.written = [...this.table.tBodies, ...waiting.content.children];
    }
    return this.sorted;
  }

  // Up, then down, then as written. What is absent comes last either way.
  sort(heading) {
    const before = heading.getAttribute('aria-sort');
    for (const other of heading.parentElement.cells) other.removeAttribute('aria-sort');
    const sign = {null: 1, ascending: -1, descending: 0}[before];
    const isFigure = heading.matches('.figure');
    const keys = new Map(this.rows.map((row) => {
      const text = textOf(row.rows[0].cells[heading.cellIndex]);
      return [row, isFigure ? valueOf(text) : text || null];
    }));
    const compare = (a, b) => a === null || b === null ?
        (a === null) - (b === null) : sign * (isFigure ? a - b : collator.compare(a, b));
    this.sorted = [...this.written];
    if (sign !== 0) {
      heading.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
      this.sorted.sort((a, b) => compare(keys.get(a), keys.get(b)));
    }
    this.show(this.limit);
  }

  // The first `limit` rows that have each word of the filter, and the row `linked` in any case.
  show(limit, linked) {
    const words = this.find('input').value.toLowerCase().split(' ').filter(Boolean);
    const matches = this.rows.filter((row) => words.every((word) => {
      row.words = row.words || Array.from(
          row.querySelectorAll('th, td'), (cell) => cell.textContent.toLowerCase()).join(' ');
      return row.words.includes(word);
    }));
    const shown = new Set([...matches.slice(0, limit), ...linked ? [linked] : []]);
    for (const row of [...this.table.tBodies]) row.remove();
    for (const row of shown) this.table.append(row);
    this.limit = limit;
    const [part, whole] = [shown.size, matches.length > limit ? matches.length : this.rows.length];
    this.find('output').value =
        part === whole ? '' : `${part.toLocaleString('en')} of ${whole.toLocaleString('en')} rows`;
    this.find('.more').hidden = matches.length <= limit;
  }

  // A card's link leads to its row even if that is waiting, or is filtered out.
  reveal(id) {
    const row = this.rows.find((one) => one.id === id);
    if (row) this.show(this.limit, row);
  }

  tellOfHiddenColumns() {
    const {scrollLeft, scrollWidth, clientWidth} = this.find('.scroll');
    this.frame.classList.toggle('wide', scrollWidth > clientWidth + 1);
    this.frame.classList.toggle('more-left', scrollLeft > 1);
    this.frame.classList.toggle('more-right', scrollLeft + clientWidth < scrollWidth - 1);
  }
}

const tables = Array.from(document.querySelectorAll('.table'), (frame) => new Table(frame));
for (const link of document.querySelectorAll('.headlines a')) {
  link.addEventListener('click', () => {
    const id = link.hash.slice(1);
    if (!document.getElementById(id)) tables.forEach((table) => table.reveal(id));
  });
}
