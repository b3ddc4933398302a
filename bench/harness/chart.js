// The README's chart: a bar for each speed-up, from 1× on a logarithmic axis, so that a loss points left.
import { times } from './tables.js';

const WIDTH = 1000;
const ROW = 24;
const TOP = 76;
const COLUMNS = { work: 16, peer: 372, from: 690, to: 920, figure: WIDTH - 16 };

// It has its own background, so it can be read on a page whose theme is not the system's.
const STYLE = `
svg { --page: #fff; --ink: #1f2328; --soft: #59636e; --rule: #d8dee4; --win: #4c94e0; --loss: #e5732b }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --soft: #9198a1; --rule: #30363d; --win: #2f74c0; --loss: #d1651d }
}
text { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: var(--ink) }
.title { font-size: 16px; font-weight: 600 } .figure { font-weight: 600; text-anchor: end }
.soft { fill: var(--soft); font-size: 12px } .tick { text-anchor: middle }
.page { fill: var(--page); stroke: var(--rule) } .grid { stroke: var(--rule) } .even { stroke: var(--soft) }
.win { fill: var(--win) } .loss { fill: var(--loss) }
`;

const plain = (markdown) => markdown.replaceAll('`', '').replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const text = (x, y, words, style = '') => `<text x="${x}" y="${y + 4}" class="${style}">${plain(words)}</text>`;
const bar = (from, to, y, style) =>
  `<rect x="${Math.min(from, to)}" y="${y - 7}" width="${Math.max(Math.abs(to - from), 1)}" height="14" class="${style}"/>`;

const legend = (y) => [
  ...[bar(16, 30, y, 'win'), text(36, y, 'faster', 'soft')],
  ...[bar(86, 100, y, 'loss'), text(106, y, 'slower', 'soft')],
];

/** A row is { headline: [work, peer], ratio }. */
export function drawChart(rows, notes) {
  const powers = rows.map(({ ratio }) => Math.log2(ratio));
  const [least, most] = [Math.floor(Math.min(-1, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const x = (ratio) =>
    Math.round(COLUMNS.from + ((COLUMNS.to - COLUMNS.from) * (Math.log2(ratio) - least)) / (most - least));
  const bottom = TOP + ROW * (rows.length - 0.5);
  const height = bottom + 40 + 18 * notes.length;

  const axis = Array.from({ length: most - least + 1 }, (_, step) => 2 ** (least + step)).flatMap((tick) => [
    `<path d="M${x(tick)} ${TOP - ROW / 2}V${bottom}" class="${tick === 1 ? 'even' : 'grid'}"/>`,
    text(x(tick), TOP - ROW, `${tick < 1 ? `1/${1 / tick}` : tick}×`, 'soft tick'),
  ]);
  const bars = rows.flatMap(({ headline: [work, peer], ratio }, index) => {
    const y = TOP + ROW * index;
    return [
      text(COLUMNS.work, y, work),
      text(COLUMNS.peer, y, peer, 'soft'),
      bar(x(1), x(ratio), y, ratio < 1 ? 'loss' : 'win'),
      text(COLUMNS.figure, y, times(ratio), 'figure'),
    ];
  });
  const title = 'How many times faster pg-copy-wasm is';
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${title}</title>`,
    `<style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="6" class="page"/>`,
    text(COLUMNS.work, 24, title, 'title'),
    text(COLUMNS.work, TOP - ROW, 'Work', 'soft'),
    text(COLUMNS.peer, TOP - ROW, 'Against', 'soft'),
    ...axis,
    ...bars,
    ...legend(bottom + 20),
    ...notes.map((note, index) => text(COLUMNS.work, bottom + 40 + 18 * index, note, 'soft')),
    '</svg>\n',
  ].join('\n');
}
