// Filters a long table, and shows it a few hundred rows at a time. The rows that are not shown at
// first wait in a script element as markup, one to a line, escaped like the others.

const entities = {'&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&'};

function textOf(markup) {
  const text = markup.replace(/<wbr>/g, '').replace(/<[^>]*>/g, ' ');
  return text.replace(/&\w+;/g, (name) => entities[name]).toLowerCase();
}

function addPaging(pager) {
  const table = pager.parentElement.querySelector('table');
  const [filter, count, more] = pager.children;
  const step = table.tBodies.length;
  const rows = [
    ...Array.from(table.tBodies, (body) => body.outerHTML),
    ...pager.nextElementSibling.textContent.trim().split('\n'),
  ];
  let texts = null;
  let matches = rows;

  function showMore() {
    const shown = table.tBodies.length;
    table.insertAdjacentHTML('beforeend', matches.slice(shown, shown + step).join(''));
    const [part, whole] = [table.tBodies.length, matches.length];
    count.value = `${part.toLocaleString('en')} of ${whole.toLocaleString('en')} rows`;
    more.disabled = part === whole;
  }

  more.addEventListener('click', showMore);
  filter.addEventListener('input', () => {
    const words = filter.value.toLowerCase().split(' ');
    texts = texts || rows.map(textOf);
    matches = rows.filter((row, index) => words.every((word) => texts[index].includes(word)));
    for (const body of [...table.tBodies]) body.remove();
    showMore();
  });
}

document.querySelectorAll('.pager').forEach(addPaging);
