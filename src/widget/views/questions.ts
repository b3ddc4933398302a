// The questions that detection could not decide, each asked with an example from the file.
import { html, nothing, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import type { Question } from '../../schema/question.js';
import { type Answer, type Review, SECOND_TABLE } from '../review.js';
import { shortened } from '../text.js';
import type { Words } from '../words.js';
import type { View } from './view.js';

function dateIn(example: string, order: string): Date {
  const parts = example.match(/\d+/g) ?? [];
  const [day = 1, month = 1, year = 0] = [...'dmy'].map((part) => Number(parts[order.indexOf(part)]));
  const century = year < 70 ? 2000 : 1900;
  return new Date(year < 100 ? century + year : year, month - 1, day);
}

const numberIn = (example: string, mark: string) =>
  Number(example.replace(/[^\d.,]/g, '').replace(/[.,]/, (found) => (found === mark ? '.' : '')));

/** The example was decoded as Windows-1252, which loses no byte. */
function decodedAs(example: string, encoding: string): string {
  const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  const characters = new TextDecoder('windows-1252').decode(everyByte, { stream: true });
  return new TextDecoder(encoding).decode(
    Uint8Array.from(example, (one) => characters.indexOf(one)),
    { stream: true },
  );
}

/** From the first word that is not ASCII to the last. */
const accentedPart = (example: string) => /\w*[^\0-\x7f](.*[^\0-\x7f])?[\w@[-~]*/.exec(example)?.[0] ?? example;

function wording(
  words: Words,
  { option, example, choices, secondTable }: Question,
): [string, (choice: string) => string] {
  const shown = shortened(example, 80);
  switch (option) {
    case 'dateOrder':
      return [
        words.askDate(
          shown,
          choices.map((order) => dateIn(example, String(order))),
        ),
        (order) => words.dateAnswer(dateIn(example, order)),
      ];
    case 'decimal':
      return [words.askNumber(shown), (mark) => words.numberAnswer(numberIn(example, mark), example.includes(mark))];
    case 'encoding':
      return [
        words.askEncoding,
        (name) => `${decodedAs(accentedPart(example), name)} (${words.encodings[name] ?? name})`,
      ];
    case 'delimiter':
      return [words.askDelimiter(shown), (mark) => words.delimiters[mark] ?? mark];
    case 'header':
      return [words.askHeader(shown), (choice) => words.headers[choice] ?? choice];
    case 'skipLines':
      return [words.askStart(shown), (lines) => words.topRow(Number(lines) + 1, '')];
    case 'skipFooter':
      if (secondTable !== undefined)
        return [words.askTable(shown), (rows) => (rows === '0' ? words.oneTable : words.firstTable)];
      return [words.askFooter(shown), (rows) => words.footerAnswer(Number(rows))];
    case 'null':
      return [words.askNull(shown), words.nullAnswer];
    case 'firstYear':
      return [words.askCentury(shown), (year) => words.centuryAnswer(Number(year))];
    case 'zone':
      return [words.askZone(shown), words.zoneAnswer];
    default:
      return [words.askSheet, (name) => shortened(name, 80)];
  }
}

export function questionView({ flow, words }: View, review: Review, question: Question): TemplateResult {
  const { option, line, secondTable } = question;
  const [asked, answerFor] = wording(words, question);
  const choices: Answer[] =
    secondTable === undefined ? question.choices : [...question.choices.slice(0, -1), SECOND_TABLE, 0];
  const chosen = review.answerTo(question);
  const isOpen = !choices.some((choice) => choice === chosen);
  const place = line === undefined ? nothing : html`<p class="muted">${words.askedAt(line)}</p>`;
  const lacksFirst = secondTable !== undefined && question.choices.length === 1;
  return html`<fieldset class="question ${isOpen ? 'open' : ''}" part="question">
    <legend>${asked}</legend>
    ${place} ${lacksFirst ? html`<p class="muted">${words.firstTableApart}</p>` : nothing}
    ${choices.map(
      (choice) => html`<label>
        <input type="radio" name=${option} .checked=${live(chosen === choice)} @change=${() => flow.choose(() => review.answerQuestion(question, choice))} />
        ${choice === SECOND_TABLE ? words.secondTable : answerFor(String(choice))}
      </label>`,
    )}
  </fieldset>`;
}
