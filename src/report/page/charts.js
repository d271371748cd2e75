// Draws each canvas from its data-chart attribute, in the colours of the stylesheet.

const decimal = (unit) => ['', 'k', 'M', 'G', 'T'].map((prefix, i) => [1000 ** i, prefix + unit]);
const times = [[1, ' ns'], [1e3, ' µs'], [1e6, ' ms'], [1e9, ' s']];
const spaced = (steps) => steps.map(([factor, name]) => [factor, ` ${name}`]);
const unitSteps = {
  bits: spaced(decimal('bit/s')),
  packets: spaced(decimal('pps')),
  bytes: spaced(decimal('B')),
  nanoseconds: times,
  seconds: times.map(([factor, name]) => [factor / 1e9, name]),
  percent: [[1, '%']],
  plain: decimal(''),
};
const shapes = ['circle', 'rect', 'triangle', 'rectRot'];
const dashes = [[], [6, 4], [2, 3]];
const mostMarkedPoints = 60;

function style(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function tickText(value, unit) {
  if (value === 0) return '0';
  const steps = unitSteps[unit];
  const [factor, name] = steps.filter(([size]) => Math.abs(value) >= size).pop() || steps[0];
  return Number((value / factor).toPrecision(4)) + name;
}

// Round values that enclose all of `values`: 1, 2, 5, 10, or only powers of ten if those are many.
function logarithmicTicks(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const decades = Math.log10(high) - Math.log10(low);
  const stride = Math.max(1, Math.ceil(decades / 8));
  const ticks = [];
  const last = Math.log10(high) + stride;
  for (let power = Math.floor(Math.log10(low)); power <= last; power += stride) {
    for (const digit of decades > 2.5 ? [1] : [1, 2, 5]) ticks.push(Number(`${digit}e${power}`));
  }
  return ticks.filter((tick, i) => !(ticks[i + 1] <= low) && !(ticks[i - 1] > high));
}

// Where labels would touch, the later one keeps its grid line and loses its text.
function thinOut(scale) {
  const context = scale.ctx;
  context.font = Chart.helpers.toFont(Chart.defaults.font).string;
  let edge = -Infinity;
  for (const tick of scale.ticks) {
    const half = context.measureText(tick.label).width / 2 + 4;
    const middle = scale.getPixelForValue(tick.value);
    if (middle - half < edge) tick.label = '';
    else edge = middle + half;
  }
}

function scaleOf(axis, values) {
  const scale = {
    type: axis.logarithmic ? 'logarithmic' : 'linear',
    title: {display: true, text: axis.title + (axis.logarithmic ? ' (log scale)' : '')},
    grid: {color: style('rule'), drawBorder: false, tickLength: 6, tickColor: 'transparent'},
    ticks: {maxRotation: 0, maxTicksLimit: 7, callback: (value) => tickText(value, axis.unit)},
  };
  let ticks = axis.ticks;
  if (!ticks.length && axis.logarithmic) {
    ticks = logarithmicTicks(values).map((value) => ({value, text: tickText(value, axis.unit)}));
  }
  if (!ticks.length) return {...scale, beginAtZero: true};
  scale.afterBuildTicks = (built) => {
    built.ticks = ticks.map(({value}) => ({value}));
  };
  scale.ticks = {maxRotation: 0, autoSkip: false, callback: (value, index) => ticks[index].text};
  return {...scale, min: ticks[0].value, max: ticks[ticks.length - 1].value};
}

// Whiskers for the 95% intervals. One that the edge of the plot cuts off ends in an arrow.
function drawIntervals(chart) {
  const {ctx: context, scales: {x: across, y: up}} = chart;
  const pixel = (value) => up.getPixelForValue(Math.min(Math.max(value, up.min), up.max));
  let isAnyCut = false;
  context.save();
  context.lineWidth = 1.5;
  chart.data.datasets.forEach((dataset, index) => {
    if (!chart.isDatasetVisible(index) || dataset.data.length > mostMarkedPoints) return;
    context.strokeStyle = dataset.borderColor;
    for (const {x: value, interval} of dataset.data.filter((point) => point.interval)) {
      const [x, [low, high]] = [across.getPixelForValue(value), interval];
      context.globalAlpha = 0.35;
      context.stroke(new Path2D(`M${x} ${pixel(low)}V${pixel(high)}`));
      context.globalAlpha = 1;
      for (const [end, back, isCut] of [[low, -6, low < up.min], [high, 6, high > up.max]]) {
        if (!isCut) continue;
        context.stroke(new Path2D(`M${x - 4} ${pixel(end) + back}l4 ${-back}l4 ${back}`));
        isAnyCut = true;
      }
    }
  });
  context.restore();
  chart.canvas.closest('figure').querySelector('.cut').hidden = !isAnyCut;
}

function datasetOf(series, index, inputs) {
  return {
    label: series.label,
    data: series.points,
    yAxisID: series.scale || 'y',
    spanGaps: series.gap || false,
    borderColor: style(`c${index}`),
    backgroundColor: style(`c${index}`),
    borderDash: dashes[inputs.indexOf(series.input) % dashes.length],
    borderWidth: 2,
    pointStyle: shapes[index % shapes.length],
    pointRadius: series.points.length > mostMarkedPoints ? 0 : 3.5,
    clip: 6,
  };
}

function draw(canvas) {
  const {x, y, right, series} = JSON.parse(canvas.dataset.chart);
  const points = series.flatMap((one) => one.points);
  const inputs = [...new Set(series.map((one) => one.input))].sort((a, b) => a - b);
  const chart = new Chart(canvas, {
    type: 'line',
    data: {datasets: series.map((one, index) => datasetOf(one, index, inputs))},
    plugins: [{beforeDatasetsDraw: drawIntervals, afterLayout: ({scales}) => thinOut(scales.x)}],
    options: {
      animation: false,
      maintainAspectRatio: false,
      devicePixelRatio: Math.max(window.devicePixelRatio, 2),
      interaction: {mode: 'nearest', intersect: false},
      scales: {
        x: scaleOf(x, points.map((point) => point.x)),
        y: scaleOf(y, points.map((point) => point.y)),
        ...(right && {right: {...scaleOf(right, []), position: 'right', grid: {display: false}}}),
      },
      plugins: {
        legend: {display: false},
        tooltip: {
          callbacks: {title: ([item]) => item.dataset.label, label: (item) => item.raw.text},
        },
      },
    },
  });
  canvas.closest('figure').querySelectorAll('button').forEach((button, index) => {
    const show = (shown) => {
      button.setAttribute('aria-pressed', shown);
      chart.setDatasetVisibility(index, shown);
      chart.update();
    };
    if (button.getAttribute('aria-pressed') === 'false') show(false);
    button.onclick = () => show(!chart.isDatasetVisible(index));
  });
}

function drawAll() {
  for (const canvas of document.querySelectorAll('canvas[data-chart]')) {
    Chart.defaults.color = style('muted');
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.font.size = 11;
    const drawn = Chart.getChart(canvas);
    if (drawn) drawn.destroy();
    draw(canvas);
  }
}

for (const [event, printing] of [['beforeprint', true], ['afterprint', false]]) {
  window.addEventListener(event, () => {
    document.documentElement.classList.toggle('printing', printing);
    drawAll();
  });
}
window.matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawAll);
drawAll();
