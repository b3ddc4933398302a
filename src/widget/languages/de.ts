// German. A model translated it from words.ts, and no native speaker has checked it.
import type { Words } from '../words.js';
import { differInYear, formatsOf, sentences, storedValueIn } from './formats.js';
import { type CheckPhrases, problemTranslator, type Reasons } from './reasons.js';

const NOTHING_STORED = 'Es wurde nichts gespeichert.';

const REASONS: Reasons = {
  notList: 'Keine Liste',
  notInteger: 'Keine ganze Zahl',
  notNumber: 'Keine Zahl',
  notTimestamp: 'Kein Datum mit Uhrzeit',
  notDate: 'Kein Datum',
  notTime: 'Keine Uhrzeit',
  notBoolean: 'Weder Ja noch Nein',
  notValid: 'Kein gültiger Wert',
  otherNumbers: 'Anders geschrieben als die übrigen Zahlen',
  otherDates: 'Anders geschrieben als die übrigen Datumsangaben',
  cutCode: 'Eine Tabellenkalkulation hat diese Nummer gekürzt',
  zone: 'Die Zeitzone ist unklar',
  century: 'Schreiben Sie das Jahr vierstellig',
  noMatch: 'Unbekannter Wert',
  severalMatches: 'Passt auf mehrere Einträge',
  tooLong: 'Zu lang',
  tooLarge: 'Die Zahl ist zu groß',
  unreadable: 'Enthält ein unlesbares Zeichen',
  errorCell: 'Die Zelle zeigt einen Fehler',
  unsavedFormula: 'Die Formel wurde nie berechnet',
  required: 'Ein Pflichtwert fehlt',
  noParent: 'Verweist auf etwas, das es nicht gibt',
  exists: 'Gibt es schon',
  overlaps: 'Widerspricht einer gespeicherten Zeile',
  notAllowed: 'Ein Wert ist nicht erlaubt',
  forbidden: 'Sie dürfen diese Zeile nicht anlegen',
  refused: 'Die Datenbank lehnt die Zeile ab',
  rowTooLong: 'Die Zeile ist zu lang',
  openQuote: 'Ein Anführungszeichen wird nie geschlossen',
  joinedRows: 'Anführungszeichen verbinden mehrere Zeilen zu einer',
  innerQuotes: 'Anführungszeichen in einer Zelle sind nicht verdoppelt',
  noHeading: 'Eine Zelle liegt neben der Tabelle, ohne Überschrift',
  cells: (found, wanted) => `Anzahl der Zellen: ${found} statt ${wanted}`,
};

const CHECKS: CheckPhrases = {
  value: {
    '>': 'Muss größer als # sein',
    '>=': 'Muss mindestens # sein',
    '<': 'Muss kleiner als # sein',
    '<=': 'Darf höchstens # sein',
    '=': 'Muss # sein',
    '<>': 'Darf nicht # sein',
  },
  date: {
    '>': 'Muss später als # sein',
    '>=': 'Darf nicht früher als # sein',
    '<': 'Muss früher als # sein',
    '<=': 'Darf nicht später als # sein',
  },
  length: {
    '>': 'Muss mehr als # Zeichen haben',
    '>=': 'Muss mindestens # Zeichen haben',
    '<': 'Muss weniger als # Zeichen haben',
    '<=': 'Darf höchstens # Zeichen haben',
    '=': 'Muss genau # Zeichen haben',
  },
  empty: 'Darf nicht leer sein',
  today: 'heute',
  quoted: '„#“',
};

const WARNINGS: Record<string, string> = {
  APOSTROPHE_DROPPED: 'Apostrophe, die eine Zelle vor der Ausführung als Formel schützen, werden weggelassen.',
  TITLE_DROPPED: 'Die Zeilen über der Tabelle werden ausgelassen.',
  BLANK_ROWS_DROPPED: 'Leere Zeilen werden ausgelassen.',
  CURRENCY_DROPPED: 'Währungszeichen in Zahlen werden weggelassen.',
  HEADER_REPEATED: 'Zeilen, die die Spaltennamen wiederholen, werden ausgelassen.',
  ROWS_MERGED: 'Anführungszeichen verbinden mehrere Zeilen zu einer. Prüfen Sie, ob das gewollt ist.',
  HIDDEN_ROWS: 'Ausgeblendete und weggefilterte Zeilen werden mitgelesen.',
  HEADER_JOINED: 'Die Spaltennamen stehen in mehreren Zeilen und werden zusammengefügt.',
  SHORT_YEARS: 'Zweistellige Jahre gelten als 1970 oder später.',
  STRAY_QUOTES: 'Einige Anführungszeichen bilden kein Paar und bleiben so stehen.',
};

export function wordsIn(locale: string): Words {
  const formats = formatsOf(locale);
  const { number, count, form, either, all, size, day } = formats;
  const lines = (rows: number) => count(rows, 'Zeile', 'Zeilen');
  return {
    // Choosing a file.
    drop: 'CSV-Datei oder Excel-Arbeitsmappe hier ablegen',
    choose: 'Datei auswählen',
    paste: 'Oder Zellen aus einer Tabelle einfügen',
    pastedName: 'Eingefügte Zellen',
    template: 'Leere Vorlage herunterladen',
    reading: 'Die Datei wird gelesen…',
    oneFile: `Legen Sie nur eine Datei ab. ${NOTHING_STORED}`,
    another: 'Andere Datei auswählen',
    size: (bytes) => size(bytes),

    // How it is read.
    readAs: 'So wird die Datei gelesen',
    encoding: 'Zeichensatz',
    delimiter: 'Trennzeichen',
    header: 'Erste Zeile',
    skipLines: 'Tabelle beginnt in',
    topRow: (line, text) => `Zeile ${line}${text && `: ${text}`}`,
    skipFooter: 'Am Ende auslassen',
    footerRows: (rows) => (rows ? lines(rows) : 'Nichts'),
    dateOrder: 'Reihenfolge im Datum',
    decimal: 'Dezimalzeichen',
    notThatWay: 'So lässt sich die Datei nicht lesen. Die Einstellung wurde zurückgesetzt.',
    undecided: 'Bitte wählen',
    automatic: 'Automatisch',
    encodings: {
      'utf-8': 'Unicode (UTF-8)',
      'utf-16le': 'Unicode (UTF-16)',
      'windows-1252': 'Westeuropäisch',
      'windows-1250': 'Mitteleuropäisch',
      'windows-1251': 'Kyrillisch',
      'windows-1253': 'Griechisch',
      'windows-1254': 'Türkisch',
      'windows-1255': 'Hebräisch',
      'windows-1256': 'Arabisch',
      'windows-1257': 'Baltisch',
      macintosh: 'Westeuropäisch (Mac)',
      shift_jis: 'Japanisch',
      gbk: 'Chinesisch (vereinfacht)',
      big5: 'Chinesisch (traditionell)',
      'euc-kr': 'Koreanisch',
    },
    delimiters: {
      ',': 'Komma',
      ';': 'Semikolon',
      '\t': 'Tabulator',
      '|': 'Senkrechter Strich',
    },
    headers: {
      true: 'Spaltennamen',
      false: 'Daten',
    },
    dateOrders: {
      dmy: 'Tag zuerst',
      mdy: 'Monat zuerst',
      ymd: 'Jahr zuerst',
    },
    decimals: {
      '.': 'Punkt (1.5)',
      ',': 'Komma (1,5)',
    },
    warning: ({ code }) => WARNINGS[code] ?? '',

    // Questions.
    askSheet: 'Welches Blatt enthält die Zeilen für den Import?',
    askEncoding: 'Was davon sieht richtig aus?',
    askDelimiter: (row) => `Was trennt die Spalten in „${row}“?`,
    askHeader: (row) => `Die erste Zeile lautet „${row}“. Was enthält sie?`,
    askFooter: (row) => `Die Zeile „${row}“ sieht anders aus als die übrigen. Wo endet die Tabelle?`,
    footerAnswer: (rows) =>
      rows ? form(rows, 'Die letzte Zeile auslassen', `Die letzten ${lines(rows)} auslassen`) : 'Alle Zeilen behalten',
    askStart: (row) => `Wo beginnt die Tabelle? Die Datei enthält „${row}“.`,
    askNull: (example) => `Was steht für einen fehlenden Wert? Die Datei enthält „${example}“.`,
    nullAnswer: (text) => (text ? `„${text}“` : 'Eine leere Zelle'),
    askCentury: (example) => `Welches Jahr ist mit ${example} gemeint?`,
    centuryAnswer: (first) => `Eines von ${first} bis ${first + 99}`,
    askZone: (example) => `In welcher Zeitzone soll ${example} gespeichert werden?`,
    zoneAnswer: (zone) => (zone === 'as-written' ? 'So wie geschrieben' : zone),
    askDate: (example, readings) =>
      `Ist ${example} ${either(readings.map((date) => `der ${day(date, differInYear(readings))}`))}?`,
    dateAnswer: (reading) => day(reading, true),
    askNumber: (example) => `Wie viel ist ${example}?`,
    numberAnswer: (reading, hasDecimals) =>
      `Etwa ${Math.round(reading)}: Das Zeichen trennt ${hasDecimals ? 'die Nachkommastellen ab' : 'die Tausender'}`,
    askedLate: `Weiter unten lässt sich die Datei auf zwei Arten lesen. ${NOTHING_STORED} Beantworten Sie die Frage und versuchen Sie es erneut.`,
    askedAt: (line) => `Siehe Zeile ${number(line)} der Datei.`,
    askTable: (row) => `Mit „${row}“ scheint eine zweite Tabelle zu beginnen. Welche soll importiert werden?`,
    firstTable: 'Die erste Tabelle',
    secondTable: 'Die zweite Tabelle',
    oneTable: 'Es ist nur eine Tabelle',
    firstTableApart: 'Um nur die erste Tabelle zu importieren, speichern Sie sie als eigene Datei.',

    // Matching columns.
    preview: 'Spalten und erste Zeilen',
    previewStored: 'Spalten und erste Zeilen, wie sie gespeichert werden',
    inFile: (text) => `In der Datei: ${text}`,
    remembered: 'Die Spalten sind so zugeordnet wie bei der letzten Datei mit diesen Überschriften.',
    forget: 'Diese Zuordnung vergessen',
    matchesLost: 'Die Datei hat jetzt andere Spalten. Ihre Zuordnung gilt deshalb nicht mehr.',
    replacesAll: 'Dieser Import ersetzt alles Gespeicherte. Zeilen, die in dieser Datei fehlen, werden entfernt.',
    unnamed: (position) => `Spalte ${position}`,
    importAs: (name) => `„${name}“ importieren als`,
    ignore: 'Auslassen',
    required: (label) => `${label} (Pflichtfeld)`,
    missing: (labels) =>
      `Wählen Sie eine Spalte für ${all(labels)} (${form(labels.length, 'Pflichtfeld', 'Pflichtfelder')}).`,
    nothingMatched: 'Wählen Sie mindestens eine Spalte für den Import.',
    unanswered: 'Beantworten Sie zuerst die Fragen oben.',
    badCells: (labels) => `Die markierten Zellen unter ${all(labels)} passen nicht.`,
    previewEnd: 'Letzte Zeilen',
    badEnd: (flaw) => `Eine der letzten Zeilen ist nicht lesbar: ${flaw}.`,
    mayBeTotal: 'Vielleicht eine Summe',
    mayBeMissing: 'Wird als dieser Text gespeichert',
    mayBeShortened: 'Vielleicht fehlen Ziffern',
    doubtfulCells: (labels) =>
      `Prüfen Sie die markierten Zellen unter ${all(labels)}. Sie werden so gespeichert, wie sie dastehen.`,
    onlyUpdates: (labels) =>
      `Die Datei enthält nichts für ${all(labels)}. Sie kann gespeicherte Zeilen ändern, aber keine neuen anlegen.`,
    emptySheet: 'Dieses Blatt hat keine Zeilen. Wählen Sie ein anderes Blatt oder eine andere Datei.',
    onlyBadRows:
      'Diese Datei enthält nur die Zeilen, die eine Prüfung abgelehnt hat. Die Prüfung hat nichts gespeichert, die übrigen Zeilen fehlen also noch. Importieren Sie auch die ursprüngliche Datei und wählen Sie dabei „Die übrigen Zeilen importieren“.',
    storedValue: storedValueIn(formats),
    badLine: (line, flaw) => `Zeile ${number(line)}: ${flaw}.`,
    flawIn: (column, flaw) => (column === undefined ? flaw : `${column}: ${flaw}`),
    flaw: problemTranslator(REASONS, CHECKS, formats),

    // Sending.
    onError: 'Wenn eine Zeile fehlerhaft ist',
    stop: 'Abbrechen und nichts importieren',
    skip: 'Die übrigen Zeilen importieren',
    import: 'Importieren',
    check: 'Nur prüfen',
    importing: 'Import läuft…',
    checking: 'Prüfung läuft…',
    rows: lines,
    rate: (bytes) => `${size(Math.round(bytes))}/s`,
    timeLeft: (seconds) =>
      `Noch etwa ${seconds < 90 ? count(Math.ceil(seconds), 'Sekunde', 'Sekunden') : count(Math.round(seconds / 60), 'Minute', 'Minuten')}`,
    starting: 'Vorbereitung…',
    waiting: 'Warten auf den Server…',
    finishing: 'Wird abgeschlossen…',
    cancel: 'Abbrechen',
    cancelled: `Abgebrochen. ${NOTHING_STORED}`,

    // The outcome.
    imported: ({ loaded }) => `${lines(loaded)} importiert`,
    checked: ({ loaded }) => `${lines(loaded)} ${form(loaded, 'kann', 'können')} importiert werden`,
    details: ({ updated, skipped, rejected, deleted }, dryRun) =>
      sentences(
        updated > 0 &&
          `${dryRun ? 'Gespeicherte Daten würden ersetzt' : 'Gespeicherte Daten wurden ersetzt'}: ${lines(updated)}.`,
        skipped > 0 && `Übersprungen, weil doppelt oder schon gespeichert: ${lines(skipped)}.`,
        deleted > 0 && `${dryRun ? 'Zu entfernen' : 'Entfernt'}, weil nicht in der Datei: ${lines(deleted)}.`,
        rejected > 0 && `${lines(rejected)} ${form(rejected, 'ist', 'sind')} fehlerhaft.`,
        dryRun && `Das war nur eine Prüfung. ${NOTHING_STORED}`,
      ),
    badRows: (shown, total) =>
      shown < total ? `Die ersten ${number(shown)} fehlerhaften Zeilen` : 'Fehlerhafte Zeilen',
    line: 'Zeile',
    row: 'Inhalt',
    reason: 'Problem',
    skippedRows: (shown, total) =>
      shown < total ? `${number(shown)} der übersprungenen Zeilen` : 'Übersprungene Zeilen',

    // Correcting.
    correctHere: 'Korrigieren Sie die Zellen unten oder verwerfen Sie ihre Zeilen.',
    correctElsewhere: 'Laden Sie die Zeilen herunter, korrigieren Sie sie und legen Sie die Datei hier ab.',
    unknownValues: 'Unbekannte Werte',
    means: (column, value, rows) => `${column} „${value}“ (${lines(rows)}) bedeutet`,
    typeValue: 'Richtigen Wert eingeben',
    cell: (column, line) => `${column}, Zeile ${line}`,
    dropRow: 'Verwerfen',
    dropLine: (line) => `Zeile ${line} verwerfen`,
    previous: 'Vorherige',
    next: 'Nächste',
    page: (first, last, total) => `${number(first)} bis ${number(last)} von ${number(total)}`,
    importCorrected: 'Mit diesen Korrekturen importieren',
    importCorrectedRows: 'Korrigierte Zeilen importieren',
    replacedBy: (line) => `Ersetzt durch Zeile ${number(line)}`,
    earlierReplacedBy: (line) => `Eine frühere Zeile mit demselben Schlüssel wurde durch Zeile ${number(line)} ersetzt`,
    useValue: (value) => `„${value}“ verwenden`,
    undo: 'Rückgängig',
    undoMatch: (column, value) => `Zuordnung von ${column} „${value}“ rückgängig machen`,
    wasMatched: (column, value, meant) => `${column} „${value}“ wurde „${meant}“ zugeordnet.`,
    stillBad: 'Einige Zeilen sind noch fehlerhaft. Die Datei wurde deshalb nur geprüft.',
    discard: 'Ihre Korrekturen wurden nicht importiert. Möchten Sie sie verwerfen?',
    download: 'Diese Zeilen herunterladen',
    badRowsName: (stem) => `${stem} - zu korrigieren.xlsx`,
    back: 'Zurück',
    again: 'Weitere Datei importieren',

    // Failures.
    retry: 'Erneut versuchen',
    listBad: 'Zeilen hier korrigieren',
    nothingStored: NOTHING_STORED,
    mayBeStored:
      'Die Zeilen des vorigen Versuchs wurden vielleicht gespeichert. Sehen Sie nach, bevor Sie es erneut versuchen.',
    picture: (name) => `„${name}“ ist ein Bild, keine Tabelle. ${NOTHING_STORED} Wählen Sie die Datei mit den Daten.`,
    busy: `Der Server ist mit anderen Importen beschäftigt. ${NOTHING_STORED} Versuchen Sie es gleich noch einmal.`,
    notCsv: (name) =>
      `„${name}“ ist weder eine CSV-Datei noch eine .xlsx-Arbeitsmappe. ${NOTHING_STORED} Öffnen Sie sie in einer Tabellenkalkulation, speichern Sie sie in einem dieser Formate und wählen Sie die neue Datei.`,
    emptyFile: (name) => `„${name}“ hat keine Zeilen. ${NOTHING_STORED} Wählen Sie eine andere Datei.`,
    unreadable: (name) =>
      `„${name}“ ist nicht lesbar oder wurde seit der Auswahl geändert. ${NOTHING_STORED} Wählen Sie die Datei erneut.`,
    forbidden: `Ihre Anmeldung ist abgelaufen oder erlaubt das nicht. ${NOTHING_STORED} Melden Sie sich neu an und versuchen Sie es erneut.`,
    lost: `Die Verbindung zum Server ist fehlgeschlagen. ${NOTHING_STORED} Prüfen Sie Ihr Netzwerk und versuchen Sie es erneut.`,
    outcomeUnknown:
      'Die Verbindung brach ganz am Ende ab. Ob die Zeilen gespeichert wurden, ist unklar. Sehen Sie nach, bevor Sie es erneut versuchen.',
    tooLarge: `Die Datei ist für den Server zu groß. ${NOTHING_STORED} Teilen Sie sie in kleinere Dateien auf.`,
    ambiguous: `Weiter unten lässt sich die Datei auf zwei Arten lesen. ${NOTHING_STORED} Legen Sie Zeichensatz, Reihenfolge im Datum und Dezimalzeichen fest und versuchen Sie es erneut.`,
    badRow: ({ line, column, value }, flaw) => {
      const place = [line ? `Zeile ${number(line)}` : 'Eine Zeile', column, value && `„${value}“`]
        .filter(Boolean)
        .join(', ');
      return `${place}: ${flaw}. ${NOTHING_STORED} Korrigieren Sie das oder importieren Sie die übrigen Zeilen.`;
    },
    tooManyDeletes:
      'Diese Datei würde zu viele gespeicherte Zeilen entfernen. Es wurde nichts geändert. Prüfen Sie, ob sie vollständig ist.',
    tooManyBad: `Zu viele Zeilen sind fehlerhaft. ${NOTHING_STORED} Prüfen Sie die Spalten und wie die Datei gelesen wird, und versuchen Sie es erneut.`,
    failed: (message, code = message) =>
      `Etwas ist schiefgegangen (${code}). ${NOTHING_STORED} Versuchen Sie es erneut oder wenden Sie sich an die Betreiber dieser Seite.`,
    databaseDown: `Die Datenbank ist gerade nicht erreichbar. ${NOTHING_STORED} Versuchen Sie es in einigen Minuten erneut.`,
    cancelledTooLate: 'Zum Abbrechen war es zu spät. Der Import war schon fertig.',
    cancelledUnsure:
      'Sie haben ganz am Ende abgebrochen, und der Server hat nicht geantwortet. Ob die Zeilen gespeichert wurden, ist unklar. Sehen Sie nach, bevor Sie es erneut versuchen.',
    notTable: (name) =>
      `„${name}“ ist keine Tabelle. ${NOTHING_STORED} Wählen Sie eine CSV-Datei oder eine Excel-Arbeitsmappe.`,
  };
}
