// node write-input.js NAME PATH. In a process of its own, so that no timed one has the heap that this takes.
import { writeFileSync } from 'node:fs';
import { EVENTS_HEADER, eventRows, toCsv, WORKLOADS } from './workloads.js';

const BAD_EVERY = 5000;

const germanNumber = (text) => text.replace('.', ',').replace(/^(\d)(\d{3}),/, '$1.$2,');

/** Semicolons, CRLF, decimal commas, thousands points, dotted dates, and Windows-1252. */
function asGermanSpreadsheet(rows) {
  const respell = ([id, device, at, note, reading, valid, price, tags]) => {
    const day = at.replace(/^(\d{4})-(\d\d)-(\d\d)/, '$3.$2.$1');
    return [id, device, day, note, germanNumber(reading), valid, germanNumber(price), tags];
  };
  const title = Buffer.from('Übersicht;;;;;;;\r\n', 'latin1');
  return Buffer.concat([title, toCsv([EVENTS_HEADER, ...rows.map(respell)], ';', '\r\n')]);
}

const withBadIds = (rows) =>
  rows.map((row, index) => (index % BAD_EVERY === BAD_EVERY / 2 ? ['-1', ...row.slice(1)] : row));

const events = (rows) => toCsv([EVENTS_HEADER, ...rows]);

const VARIANTS = {
  tenth: () => events(eventRows(50_000)),
  bad: () => events(withBadIds(WORKLOADS.events.rows())),
  'bad tenth': () => events(withBadIds(eventRows(50_000))),
  german: () => asGermanSpreadsheet(WORKLOADS.events.rows()),
};

const plain = ({ table, rows }) => toCsv([table.match(/(?<=^|, )\w+/g), ...rows()]);

const [name, path] = process.argv.slice(2);
writeFileSync(path, VARIANTS[name]?.() ?? plain(WORKLOADS[name]), { flush: true });
