// Draws a fleet's map: a window on its cells, which zooms and moves. Where a pixel covers several
// cells it shows the worst, so that one bad link among a million stays in sight.

const [UNMEASURED, VALID, INVALID, FAILED] = [0, 1, 2, 3];
const RAMP = [[253, 243, 216], [250, 196, 110], [232, 118, 50], [168, 46, 34], [74, 12, 30]];
// A cell's shade is from 0 to 255, or one of these. Of several, the greatest is drawn.
const [EMPTY, FAILED_SHADE] = [-1, 256];
const FEWEST_SHOWN = 8;
const LINE_PIXELS = 14;

function colourOf(shade) {
  if (shade === FAILED_SHADE) return [31, 95, 214];
  const place = shade / 255 * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  return RAMP[low].map((part, at) => Math.round(part + (RAMP[low + 1][at] - part) * (place - low)));
}

// As pixels of an ImageData, by shade less EMPTY.
const PIXELS = new Uint32Array(Uint8Array.from(
    Array.from({length: FAILED_SHADE - EMPTY + 1},
               (_, at) => at === 0 ? [0, 0, 0, 0] : [...colourOf(at + EMPTY), 255]).flat()).buffer);

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; ++at) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function element(name, text) {
  return Object.assign(document.createElement(name), {textContent: text});
}

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

class HostMap {
  constructor(figure) {
    Object.assign(this, JSON.parse(figure.querySelector('data').value));
    this.find = (selector) => figure.querySelector(selector);
    this.side = this.hosts.length;
    this.states = bytesOf(this.states);
    this.remarks = new Map(this.remarks);
    for (const layer of this.layers) layer.cells = new Uint16Array(bytesOf(layer.cells).buffer);
    // The window has `span` rows from `top`, and as many columns from `left`.
    Object.assign(this, {span: this.side, top: 0, left: 0, row: 0, column: 0});

    const longest = Math.max(...this.hosts.map((name) => name.length));
    this.find('.frame').style.setProperty('--names', `${clamp(longest * 0.5 + 0.8, 2, 9)}rem`);
    this.find('.frame').style.setProperty('--widest', `${Math.min(this.side * 80, 720)}px`);
    figure.classList.toggle('few', this.side <= FEWEST_SHOWN);
    this.find('.scale i').style.background =
        `linear-gradient(90deg, ${RAMP.map((colour) => `rgb(${colour})`)})`;
    this.find('.scale').hidden = this.layers.length === 0;
    for (const [name, state] of [['failed', FAILED], ['invalid', INVALID]]) {
      this.find(`li .${name}`).parentElement.hidden = !this.states.includes(state);
    }
    this.find('li .named').parentElement.hidden = this.markedCells.length === 0;
    this.find('output').textContent = 'Point at a cell, or use the arrow keys, for its figures.';
    this.listen();
    this.choose(this.firstLayer);
  }

  listen() {
    // With one figure there is nothing to choose, so its name is no button.
    const choices = this.layers.length > 1 ? this.layers : [];
    if (this.layers.length === 1) this.find('[role=group]').textContent = this.layers[0].title;
    choices.forEach((layer, at) => {
      const button = Object.assign(element('button', layer.title), {type: 'button'});
      button.addEventListener('click', () => this.choose(at));
      this.find('[role=group]').append(button);
    });
    this.find('[aria-label="Zoom in"]').addEventListener('click', () => this.zoom(1 / 4));
    this.find('[aria-label="Zoom out"]').addEventListener('click', () => this.zoom(4));
    this.find('input').addEventListener('input', (event) => this.search(event.target));
    const cells = this.find('.cells');
    cells.addEventListener('pointermove', (event) => this.point(event));
    cells.addEventListener('click', (event) => {
      this.point(event);
      this.zoom(event.shiftKey ? 4 : 1 / 4);
    });
    cells.addEventListener('focus', () => this.select(this.row, this.column));
    cells.addEventListener('keydown', (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(cells);
  }

  choose(chosen) {
    this.layer = this.layers[chosen] || {cells: [], texts: [], shades: [], best: '', worst: ''};
    this.shades = new Int16Array(this.states.length).map((_, cell) => {
      const [state, code] = [this.states[cell], this.layer.cells[cell]];
      if (state === FAILED) return FAILED_SHADE;
      return code > 0 ? this.layer.shades[code - 1] : EMPTY;
    });
    this.find('[role=group]').querySelectorAll('button').forEach(
        (button, at) => button.setAttribute('aria-pressed', at === chosen));
    this.find('.scale span').textContent = this.layer.best;
    this.find('.scale span:last-child').textContent = `${this.layer.worst} or worse`;
    this.draw();
  }

  // The worst cell of those that the pixel under the pointer and its neighbours cover.
  point(event) {
    const box = this.find('.cells').getBoundingClientRect();
    const cellsInPixel = this.span / box.width;
    const place = (first, pixels) =>
        first + clamp(Math.floor(pixels * cellsInPixel), 0, this.span - 1);
    const around = (first, pixels) => {
      const reach = cellsInPixel > 1 / 4 ? 3 : 0;
      return [place(first, pixels - reach), place(first, pixels + reach)];
    };
    const [top, bottom] = around(this.top, event.clientY - box.top);
    const [left, right] = around(this.left, event.clientX - box.left);
    let worst = top * this.side + left;
    for (let row = top; row <= bottom; ++row) {
      for (let cell = row * this.side + left; cell <= row * this.side + right; ++cell) {
        if (this.shades[cell] > this.shades[worst]) worst = cell;
      }
    }
    this.select(Math.floor(worst / this.side), worst % this.side);
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.shiftKey ? Math.ceil(this.span / 4) : 1;
    const move = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1]};
    const zoom = {'+': 1 / 4, '=': 1 / 4, '-': 4};
    if (move[event.key]) {
      this.select(this.row + step * move[event.key][0], this.column + step * move[event.key][1]);
    } else if (zoom[event.key]) {
      this.zoom(zoom[event.key]);
    } else {
      return;
    }
    event.preventDefault();
  }

  // "a" finds a sender; "a b" finds the cell from one to the other.
  search(input) {
    const names = this.hosts.map((name) => name.toLowerCase());
    const found = input.value.toLowerCase().split(' ').filter(Boolean).map(
        (word) => names.includes(word) ? names.indexOf(word)
                                       : names.findIndex((name) => name.includes(word)));
    input.setAttribute('aria-invalid', found.includes(-1));
    if (found.includes(-1)) return;
    if (found.length > 0) this.select(found[0], found[found.length - 1]);
    this.zoom((found.length > 0 ? Math.min(this.span, 32) : this.side) / this.span);
  }

  zoom(factor) {
    this.span = Math.min(Math.max(Math.round(this.span * factor), FEWEST_SHOWN), this.side);
    const centred = (place) => clamp(place - (this.span >> 1), 0, this.side - this.span);
    [this.top, this.left] = [centred(this.row), centred(this.column)];
    this.draw();
  }

  select(row, column) {
    [this.row, this.column] = [clamp(row, 0, this.side - 1), clamp(column, 0, this.side - 1)];
    const top = clamp(this.top, this.row - this.span + 1, this.row);
    const left = clamp(this.left, this.column - this.span + 1, this.column);
    if (top !== this.top || left !== this.left) {
      Object.assign(this, {top, left});
      this.draw();
    }
    const cell = this.row * this.side + this.column;
    const lines = this.layers.filter((layer) => layer.cells[cell] > 0).map(
        (layer) => `${layer.title}: ${layer.texts[layer.cells[cell] - 1]}`);
    const state = {[UNMEASURED]: 'Not measured by the pattern.', [VALID]: '', [INVALID]: 'Invalid.',
                   [FAILED]: 'Failed.'};
    lines.push(state[this.states[cell]], this.remarks.get(cell) || '');
    this.find('output').replaceChildren(
        element('strong', `${this.hosts[this.row]} → ${this.hosts[this.column]}`),
        ...lines.filter(Boolean).map((line) => element('span', line)));
    this.find('.cells b').style.display = 'block';
    this.placeCursor();
  }

  // The middle of a row or a column, as a share of the window.
  share(place, first) {
    return `${100 * (place - first + 0.5) / this.span}%`;
  }

  placeCursor() {
    const size = `${100 / this.span}%`;
    Object.assign(this.find('.cells b').style, {
      top: this.share(this.row, this.top), left: this.share(this.column, this.left),
      width: size, height: size,
    });
  }

  draw() {
    const canvas = this.find('canvas');
    const width = Math.max(canvas.clientWidth, 1);
    canvas.width = canvas.height = Math.round(width * devicePixelRatio);
    const context = canvas.getContext('2d');
    context.putImageData(this.picture(canvas.width), 0, 0);
    context.scale(canvas.width / width, canvas.width / width);
    if (width / this.span >= 10) this.drawDetails(context, width / this.span);
    this.drawMarks(context, width / this.span);
    this.label('.rows', 'top', this.top, this.markedSenders, width);
    this.label('.columns', 'left', this.left, this.markedReceivers, width);
    this.placeCursor();
    this.find('[aria-label="Zoom in"]').disabled = this.span <= FEWEST_SHOWN;
    this.find('[aria-label="Zoom out"]').disabled = this.span === this.side;
    this.find('aside p').textContent = this.side <= FEWEST_SHOWN ? '' :
        `${this.span} of ${this.side} rows and columns are in view. Click to zoom in, and ` +
        'Shift-click to zoom out. A pixel shows the worst of its cells.';
  }

  picture(size) {
    const image = new ImageData(size, size);
    const pixels = new Uint32Array(image.data.buffer);
    const edges = Int32Array.from({length: size + 1}, (_, at) => Math.floor(at * this.span / size));
    for (let y = 0; y < size; ++y) {
      for (let x = 0; x < size; ++x) {
        let shade = EMPTY;
        for (let row = edges[y]; row === edges[y] || row < edges[y + 1]; ++row) {
          const first = (this.top + row) * this.side + this.left;
          for (let column = edges[x]; column === edges[x] || column < edges[x + 1]; ++column) {
            shade = Math.max(shade, this.shades[first + column]);
          }
        }
        pixels[y * size + x] = PIXELS[shade - EMPTY];
      }
    }
    return image;
  }

  // What needs room: gaps between cells, a cross or a corner for the status, and the figure.
  drawDetails(context, size) {
    Object.assign(context, {textAlign: 'center', textBaseline: 'middle'});
    for (let row = 0; row < this.span; ++row) {
      for (let column = 0; column < this.span; ++column) {
        const cell = (this.top + row) * this.side + this.left + column;
        const [x, y, state] = [column * size, row * size, this.states[cell]];
        context.fillStyle = this.shades[cell] > 140 ? '#fff' : '#000';
        if (state === INVALID) {
          const corner = Math.min(size / 3, 9);
          context.fill(new Path2D(`M${x + size} ${y}h${-corner}l${corner} ${corner}z`));
        }
        if (state === FAILED) {
          context.font = `${Math.min(size, 28)}px sans-serif`;
          context.fillText('×', x + size / 2, y + size / 2);
        } else if (size >= 36 && this.layer.cells[cell] > 0) {
          context.font = '11px system-ui, sans-serif';
          const words = this.layer.texts[this.layer.cells[cell] - 1].split(' ');
          words.forEach((word, at) => context.fillText(
              word, x + size / 2, y + size / 2 + 13 * (at - (words.length - 1) / 2)));
        }
      }
    }
    for (let at = 1; at < this.span; ++at) {
      context.clearRect(Math.round(at * size), 0, 1, this.span * size);
      context.clearRect(0, Math.round(at * size), this.span * size, 1);
    }
  }

  drawMarks(context, size) {
    context.beginPath();
    const radius = Math.max(size * 0.44, 7);
    for (const cell of this.markedCells) {
      const x = (cell % this.side - this.left + 0.5) * size;
      const y = (Math.floor(cell / this.side) - this.top + 0.5) * size;
      context.moveTo(x + radius, y);
      context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    for (const [strokeStyle, lineWidth] of [['#fff', 4], ['#000', 2]]) {
      Object.assign(context, {strokeStyle, lineWidth}).stroke();
    }
  }

  // As many names as fit, those that the verdict names first.
  label(selector, edge, first, marked, width) {
    const gap = Math.ceil(LINE_PIXELS * this.span / width);
    const every = gap > 1 ? 2 ** Math.ceil(Math.log2(gap)) : 1;
    const inView = (place) => place >= first && place < first + this.span;
    const regular = Array.from({length: this.span}, (_, at) => first + at);
    const places = [];
    for (const place of [...marked.filter(inView), ...regular.filter((one) => one % every === 0)]) {
      if (places.every((other) => Math.abs(other - place) >= gap)) places.push(place);
    }
    this.find(selector).replaceChildren(...places.sort((a, b) => a - b).map((place) => {
      const name = Object.assign(element('span', this.hosts[place]), {title: this.hosts[place]});
      name.style[edge] = this.share(place, first);
      name.classList.toggle('named', marked.includes(place));
      return name;
    }));
  }
}

document.querySelectorAll('figure.hosts').forEach((figure) => new HostMap(figure));
