// Draws the report from the JSON in #data. All of a recording's text enters the page as text nodes.
'use strict';

const report = JSON.parse(document.getElementById('data').textContent);
const DIRECTIONS = ['to_device', 'from_device'];
const MOST_FUNCTIONS = 12;
const MARKS = {degraded_link: 'degraded link', switch_uplink: 'full uplink', peer_through_cpu: 'peer traffic', starved_gpu: 'starved',
               slow_card: 'slow card', iommu: 'IOMMU misses', wrong_socket: 'wrong socket', memory_bandwidth: 'memory', idle: 'pauses'};

const byId = id => document.getElementById(id);
const styleOf = name => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const numberText = value => value.toLocaleString('en', {maximumFractionDigits: value < 100 ? 1 : 0});
const megabytes = bytes => bytes === null ? '-' : numberText(bytes / 1e6);
const percent = share => `${Math.round(100 * share)} %`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function row(tag, texts, numbers) {
  return element('tr', '', ...texts.map(text => element(tag, '', text)), ...numbers.map(text => element(tag, 'number', text)));
}

function showFindings(run) {
  byId('about').textContent = `${run.file}: ${run.about}`;
  byId('command').textContent = run.command;
  const causes = run.causes.map(
      (cause, index) => element('div', 'cause', element('p', '', `${index + 1}. ${cause.evidence}`), element('p', 'faint', cause.remedy)));
  byId('causes').replaceChildren(...causes.length ? causes : [element('div', 'cause none', run.verdict)]);
  byId('remarks').replaceChildren(...run.remarks.map(remark => element('li', '', remark)));
}

function showChanges() {
  byId('comparison').hidden = false;
  byId('differences').append(element('li', '', `The first run is ${report.runs[0].file}, and the second ${report.runs[1].file}.`), ...report.differences.map(text => element('li', '', text)));
  byId('changes').appendChild(element('table')).append(
      row('th', ['Mean MB/s'], ['Change', 'First', 'Second']),
      ...report.changes.map(change => row(
          'td', [`${change.direction === 'to_device' ? 'to' : 'from'} ${change.name}`],
          [change.change, megabytes(change.first_bytes_per_second), megabytes(change.second_bytes_per_second)])));
}

// A slot of time at the edge of the range counts with the part that lies inside.
function samplesBetween({rows, slot_seconds: length}, from, until) {
  const byFunction = new Map();
  for (let i = 0; i < rows.length; i += 4) {
    const [slot, number, socket, count] = [rows[i], rows[i + 1], rows[i + 2], rows[i + 3]];
    const inside = (Math.min(until, (slot + 1) * length) - Math.max(from, slot * length)) / length;
    if (inside <= 0) continue;
    if (!byFunction.has(number)) byFunction.set(number, {number, count: 0, bySocket: new Map()});
    const found = byFunction.get(number);
    found.count += count * inside;
    found.bySocket.set(socket, (found.bySocket.get(socket) ?? 0) + count * inside);
  }
  return [...byFunction.values()].sort((a, b) => b.count - a.count);
}

function socketsText({count, bySocket}) {
  const sockets = [...bySocket].sort((a, b) => b[1] - a[1]);
  return sockets.map(([socket, there]) => sockets.length > 1 ? `${socket} (${percent(there / count)})` : socket).join(', ');
}

function showFunctions(run, from, until) {
  const found = samplesBetween(run.samples, from, until);
  const all = found.reduce((sum, each) => sum + each.count, 0);
  byId('range').textContent = `What ran from ${from.toFixed(1)} to ${until.toFixed(1)} s (${Math.round(all)} samples)`;
  byId('no-samples').textContent = found.length ? '' : run.samples.rows.length ? 'No CPU was sampled at work in this range.'
    : run.remarks.find(remark => remark.startsWith('The CPUs were not sampled'))
      ?? 'This recording has no samples of the CPUs. `record` takes them where perf is installed, unless it is given --no-samples.';
  byId('functions').hidden = !found.length;
  byId('functions').replaceChildren(row('th', ['Function'], ['Share', 'Socket']), ...found.slice(0, MOST_FUNCTIONS).map(each => {
    const {name, program} = run.samples.functions[each.number];
    const label = element('div', '', element('code', '', name), element('small', '', program));
    return row('td', [label], [percent(each.count / all), program ? socketsText(each) : '']);
  }));
}

// A port keeps its colour from chart to chart and from run to run, whatever mark it has.
const withoutMark = name => name.replace(/ \((?!own count).*\)$/, '');
const lineNames = [...new Set(report.runs.flatMap(
    run => run.timeline.charts.flatMap(chart => chart.lines.map(line => withoutMark(line.name)))))];

// Beyond the palette, steps of the golden angle never come back to a hue.
function colorOf(name) {
  const palette = styleOf('--lines').split(/\s+/);
  const index = lineNames.indexOf(withoutMark(name));
  return palette[index] ?? `hsl(${(137.508 * index % 360).toFixed(1)}, 65%, ${index % 2 ? 42 : 58}%)`;
}

// Each point weighs as much as it has time in the range.
function meanBetween(run, line, from, until) {
  if (line.mean !== null && from <= 0 && until >= run.seconds) return line.mean;
  const {ends} = run.timeline;
  let amount = 0;
  let seconds = 0;
  line.points.forEach((point, i) => {
    const inside = point === null ? 0 : Math.max(Math.min(until, ends[i]) - Math.max(from, ends[i - 1] ?? 0), 0);
    amount += point * inside;
    seconds += inside;
  });
  return seconds ? amount / seconds : null;
}

// The library would also pan, past the ends of the run, and would take every touch away from the page.
const SELECTING_BY_MOUSE = {
  mousedown: (event, graph, context) => event.altKey || event.shiftKey || Dygraph.defaultInteractionModel.mousedown(event, graph, context),
  willDestroyContextMyself: true,
  dblclick: () => byId('reset').click(),
};

function drawChart(run, chart) {
  const plot = element('div', 'plot');
  const legend = element('div', 'legend');
  byId('charts').append(element('h3', '', chart.title, ' ', element('small', '', chart.unit)), plot, legend);
  const colors = chart.lines.map(line => colorOf(line.name));
  const outputs = chart.lines.map(() => element('output'));
  const showValues = valueOf => chart.lines.forEach((line, index) => {
    const value = valueOf(line);
    outputs[index].textContent = typeof value === 'number' ? numberText(value) : '';
  });
  const showMeans = drawn => showValues(line => meanBetween(run, line, ...drawn.xAxisRange()));
  // The library's own legend writes HTML, so it gets no names and is never shown.
  const {ends} = run.timeline;
  const graph = new Dygraph(plot, ends.map((end, i) => [(end + (ends[i - 1] ?? 0)) / 2, ...chart.lines.map(line => line.points[i])]), {
    labels: ['time', ...chart.lines.map((line, index) => `line${index}`)],
    legend: 'never',
    colors,
    strokeWidth: 1.5,
    includeZero: true,
    dateWindow: [0, run.seconds],
    gridLineColor: styleOf('--rule'),
    gridLineWidth: 1,
    axisLineColor: styleOf('--faint'),
    axes: {
      x: {drawGrid: false, axisLabelFormatter: time => `${+time.toFixed(2)} s`},
      y: {axisLabelWidth: 52, pixelsPerLabel: 36, axisLabelFormatter: numberText},
    },
    interactionModel: SELECTING_BY_MOUSE,
    highlightCallback: (event, time, highlighted, point) => showValues(line => line.points[point]),
    unhighlightCallback: () => showMeans(graph),
    drawCallback: showMeans,
    zoomCallback: (from, until) => select(from, until),
  });
  chart.lines.forEach((line, index) => {
    const swatch = element('i');
    swatch.style.background = colors[index];
    const button = legend.appendChild(element('button', '', swatch, line.name, outputs[index]));
    button.onclick = () => {
      graph.setVisibility(index, !graph.visibility()[index]);
      button.ariaPressed = graph.visibility()[index];
    };
  });
  return graph;
}

let graphs = [];
let range = [0, Infinity];  // it outlasts a switch between runs of different lengths

function select(wantedFrom, wantedUntil) {
  range = [wantedFrom, wantedUntil];
  const shortest = Math.min(0.1, shown.seconds);
  const from = Math.min(Math.max(wantedFrom || 0, 0), shown.seconds - shortest);
  const until = Math.min(Math.max(wantedUntil || 0, from + shortest), shown.seconds);
  for (const [id, seconds] of [['from', from], ['until', until]]) {
    for (const input of [byId(id), byId(`${id}-slider`)]) Object.assign(input, {max: shown.seconds.toFixed(1), value: seconds.toFixed(1)});
  }
  graphs.forEach(graph => graph.updateOptions({dateWindow: [from, until], valueRange: null}));
  showFunctions(shown, from, until);
}

function showTimeline(run) {
  graphs.forEach(graph => graph.destroy());
  byId('charts').replaceChildren();
  graphs = run.timeline.charts.map(chart => drawChart(run, chart));
  if (!graphs.length) byId('charts').append(element('p', '', 'Nothing moved.'));
  select(...range);
}

function histogram(port) {
  const bars = report.utilization_bands.map((bound, band) => element('div', '', ...DIRECTIONS.map(direction => {
    const share = port[direction].time_in_utilization_bands[band] ?? 0;
    const bar = element('span', direction);
    bar.style.height = `${100 * share}%`;
    bar.title = `${percent(share)} of the time`;
    return bar;
  })));
  const bounds = report.utilization_bands.map(bound => element('span', '', Math.round(100 * bound)));
  return element('div', '', element('h3', '', port.name), element('div', 'bars', ...bars), element('div', 'bounds', ...bounds));
}

function showHistograms(run) {
  const withLinks = run.ports.filter(port => DIRECTIONS.some(way => port[way].time_in_utilization_bands.length));
  byId('utilization').hidden = withLinks.length === 0;
  byId('histograms').replaceChildren(...withLinks.map(histogram));
}

function showTopology(run) {
  const unmarked = new Map(run.causes.flatMap((cause, index) => [cause.place, ...cause.other_places].map(
      place => [place, `finding ${index + 1}: ${MARKS[cause.kind]}`])).reverse());
  // A card and its link have the same address.
  const isOfACard = place => /starved|slow card/.test(unmarked.get(place));
  const node = (place, title, ...details) => {
    const mark = place && unmarked.has(place) ? [element('span', 'finding', unmarked.get(place))] : [];
    unmarked.delete(place);
    return element('div', 'node', title, ...mark, ...details.filter(Boolean).map(text => element('small', '', text)));
  };
  const hostSide = place => run.host_side.filter(line => line.startsWith(`${place}: `)).map(line => line.slice(place.length + 2));
  const groups = new Map();
  const group = (parent, place, title) => {
    if (!groups.has(place)) groups.set(place, parent.appendChild(node(place, element('b', '', title), ...hostSide(place))));
    return groups.get(place);
  };

  byId('topology').replaceChildren();
  const inPlaceOrder = (a, b) => `${a.path.stack} ${a.port}`.localeCompare(`${b.path.stack} ${b.port}`, 'en', {numeric: true});
  for (const {path, to_device: to, from_device: from} of [...run.ports].sort(inPlaceOrder)) {
    let parent = path.names.socket === null ? group(byId('topology'), 'host', 'Host')
                                      : group(byId('topology'), `socket${path.names.socket}`, `Socket ${path.names.socket}`);
    if (path.stack) parent = group(parent, path.stack, path.stack.replace(/^socket\d+\//, ''));
    const port = parent.appendChild(node(
        path.names.port, `Port ${path.names.port}: ${path.names.name}`,
        `mean ${megabytes(to.mean_bytes_per_second)} MB/s to it, ${megabytes(from.mean_bytes_per_second)} MB/s from it`));
    const byDepth = [port];
    const holders = new Map();
    for (const hop of path.hops) {
      const mode = hop.line_rate < hop.expected_line_rate ? `${hop.mode}, and can do ${hop.expected_mode}` : hop.mode;
      const best = hop.working_ceiling ?? hop.ceiling;
      const ceiling = best ? `, ceiling ${megabytes(best)} MB/s` : '';
      const above = byDepth[Math.min(hop.depth, byDepth.length - 1)] ?? port;
      byDepth[hop.depth + 1] = above.appendChild(node(
          isOfACard(hop.address) ? null : hop.address, `Link ${mode}${ceiling}`, `of ${hop.label}`, hop.settings));
      hop.devices.forEach(address => holders.set(address, byDepth[hop.depth + 1]));
    }
    for (const device of path.devices) {
      const details = [device.address, device.product, device.iommu_mode && `IOMMU ${device.iommu_mode}`].filter(Boolean);
      (holders.get(device.address) ?? port).append(node(device.address, element('b', '', device.name), details.join(', ')));
    }
  }
}

let shown = report.runs.at(-1);

function show(run) {
  shown = run;
  [...byId('runs').children].forEach((button, index) => button.ariaPressed = report.runs[index] === run);
  showFindings(run);
  showTimeline(run);
  showHistograms(run);
  showTopology(run);
}

if (report.runs.length > 1) {
  byId('runs').hidden = false;
  for (const run of report.runs) byId('runs').appendChild(element('button', '', run.file)).onclick = () => show(run);
  showChanges();
}
for (const kind of ['', '-slider']) {
  byId(`from${kind}`).onchange = ({target}) => select(+target.value, +byId('until').value);
  byId(`until${kind}`).onchange = ({target}) => select(Math.min(+byId('from').value, target.value - 0.1), +target.value);
}
byId('reset').onclick = () => select(0, Infinity);
matchMedia('(prefers-color-scheme: dark)').onchange = () => show(shown);
show(shown);
