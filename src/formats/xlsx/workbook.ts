// Finds a workbook's parts in its zip archive, and loads what all its sheets share.
//
//   _rels/.rels -> xl/workbook.xml, the sheets' names -> xl/_rels/workbook.xml.rels -> sheets, styles, strings
//
// Those names are only a convention, so each part is found by the relation that leads to it.
import { quoted } from '../../base/error.js';
import { FormatsModule } from '../../core/formats-module.js';
import type { Budget } from '../../input/budget.js';
import { unsupported } from '../../input/file-errors.js';
import type { ZipEntry } from '../../input/zip.js';
import { APP_NAME, damagedWorkbook, readTags } from './parts.js';
import { type Area, Scanner } from './scanner.js';
import { readStyles, showCode } from './styles.js';

export interface Sheet {
  name: string;
  hidden: boolean;
  /** A chart has none. */
  part: ZipEntry | undefined;
}

export interface Workbook {
  sheets: Sheet[];
  /** This library wrote it, and no other program has saved it since. */
  exported: boolean;
  /** Call it before a sheet's rows are loaded. The module holds the merged ranges of one sheet at a time. */
  select(part: ZipEntry): void;
  scan(part: ZipEntry, area: Area): Scanner;
  /** The rows that a sheet's tables declare as their totals. */
  totalsLines(part: ZipEntry): Promise<number[]>;
}

interface Relation {
  /** The last word of its URL, which is all that strict files have in common with the rest. */
  type: string;
  target: string;
}

function resolve(folder: string, target: string): string {
  const path: string[] = [];
  for (const step of (target.startsWith('/') ? target : folder + target).split(/[/\\]/)) {
    if (step === '..') path.pop();
    else if (step && step !== '.') path.push(step);
  }
  return path.join('/');
}

class Package {
  readonly module = new FormatsModule();
  readonly #parts: Map<string, ZipEntry>;

  constructor(
    entries: readonly ZipEntry[],
    readonly budget: Budget,
  ) {
    this.#parts = new Map(entries.map((entry) => [resolve('', entry.name).toLowerCase(), entry]));
  }

  find(path: string | undefined): ZipEntry | undefined {
    return path === undefined ? undefined : this.#parts.get(path.toLowerCase());
  }

  get(path: string): ZipEntry {
    const part = this.find(path);
    if (!part) throw damagedWorkbook(`it lacks ${quoted(path)}`);
    return part;
  }

  /** By their ids. The path of the package itself is empty. */
  async relationsOf(path: string): Promise<Map<string | undefined, Relation>> {
    const folder = path.slice(0, path.lastIndexOf('/') + 1);
    const relations = new Map<string | undefined, Relation>();
    for (const tag of await readTags(this, this.get(`${folder}_rels/${path.slice(folder.length)}.rels`))) {
      const [id, type = '', target = ''] = ['Id', 'Type', 'Target'].map((name) => tag.attributes.get(name));
      if (tag.name === 'Relationship')
        relations.set(id, { type: type.slice(type.lastIndexOf('/') + 1), target: resolve(folder, target) });
    }
    return relations;
  }
}

async function totalsLines(parts: Package, sheet: ZipEntry): Promise<number[]> {
  const path = resolve('', sheet.name);
  const lines: number[] = [];
  if (!parts.find(path.replace(/[^/]*$/, '_rels/$&.rels'))) return lines;
  const relations = [...(await parts.relationsOf(path)).values()].filter(({ type }) => type === 'table');
  for (const part of new Set(relations.map(({ target }) => parts.find(target)))) {
    for (const { name, attributes } of part ? await readTags(parts, part) : []) {
      if (name === 'table' && Number(attributes.get('totalsRowCount')) > 0)
        lines.push(Number(/\d+$/.exec(attributes.get('ref') ?? '')?.[0] ?? 0));
    }
  }
  return lines;
}

const targetOf = (relations: Map<unknown, Relation>, wanted: string) =>
  [...relations.values()].find(({ type }) => type === wanted)?.target;

const isTrue = (attribute: string | undefined) => attribute === '1' || attribute === 'true';

const OTHER_DOCUMENTS: [path: RegExp, what: string, hint: string][] = [
  [/\.bin$/i, 'an Excel binary workbook (.xlsb)', 'Open it in a spreadsheet program, and save it as .xlsx or CSV.'],
  [/^word\//i, 'a Word document', 'Ask for the data as a workbook or as CSV.'],
  [/^ppt\//i, 'a PowerPoint presentation', 'Ask for the data as a workbook or as CSV.'],
];

export async function openWorkbook(
  entries: readonly ZipEntry[],
  maxRowBytes: number,
  budget: Budget,
): Promise<Workbook> {
  const parts = new Package(entries, budget);
  const { module } = parts;
  const main = parts.find('_rels/.rels') && targetOf(await parts.relationsOf(''), 'officeDocument');
  const path = main ?? 'xl/workbook.xml';
  const [, what, hint] = OTHER_DOCUMENTS.find(([pattern]) => pattern.test(path)) ?? [];
  if (what) throw unsupported(`the file is ${what}, which cannot be read`, hint);

  const relations = await parts.relationsOf(path);
  const sheets: Sheet[] = [];
  let from1904 = false;
  let exported = false;
  let uncalculated = false;
  for (const { name, attributes } of await readTags(parts, parts.get(path))) {
    if (name === 'workbookPr') from1904 ||= isTrue(attributes.get('date1904'));
    if (name === 'calcPr') uncalculated = isTrue(attributes.get('fullCalcOnLoad'));
    if (name === 'fileVersion') exported = attributes.get('appName') === APP_NAME;
    if (name !== 'sheet') continue;
    const [title = '', state = 'visible', id] = ['name', 'state', 'id'].map((key) => attributes.get(key));
    const relation = relations.get(id);
    // A sheet of macros has an empty id.
    if (id && !relation) throw damagedWorkbook(`it lacks the sheet ${quoted(title)}`);
    const part = relation?.type === 'worksheet' ? parts.get(relation.target) : undefined;
    sheets.push({ name: title, hidden: state !== 'visible', part });
  }

  // Without its styles, every date would pass for a number.
  const stylesPath = targetOf(relations, 'styles');
  const stylesPart = stylesPath ? parts.get(stylesPath) : parts.find('xl/styles.xml');
  const styles = stylesPart ? readStyles(await readTags(parts, stylesPart)) : [];
  module.call.workbook_set(
    module.setScratch(Uint8Array.from(styles, ({ shown }) => shown)),
    from1904,
    exported,
    uncalculated,
  );
  module.showCode = (style, number) => showCode(styles[style], number);

  // Some programs name this part and leave it out. A cell that needs it then says so.
  const strings = parts.find(targetOf(relations, 'sharedStrings') ?? 'xl/sharedStrings.xml');
  if (strings?.size) {
    const scanner = new Scanner(module, strings, maxRowBytes, budget);
    await scanner.readStrings().finally(() => scanner.close());
  }
  let selected: ZipEntry | undefined;
  return {
    sheets,
    exported,
    select(part) {
      if (selected && part !== selected) module.call.workbook_forget_merges();
      selected = part;
    },
    totalsLines: (part) => totalsLines(parts, part),
    scan: (part, area) => new Scanner(module, part, maxRowBytes, budget, area),
  };
}
