// Spanish. A model translated it from words.ts, and no native speaker has checked it.
import type { Words } from '../words.js';
import { differInYear, formatsOf, sentences, storedValueIn } from './formats.js';
import { type CheckPhrases, problemTranslator, type Reasons } from './reasons.js';

const NOTHING_STORED = 'No se ha guardado nada.';

const REASONS: Reasons = {
  notList: 'No es una lista',
  notInteger: 'No es un número entero',
  notNumber: 'No es un número',
  notTimestamp: 'No es una fecha con hora',
  notDate: 'No es una fecha',
  notTime: 'No es una hora',
  notBoolean: 'No es ni sí ni no',
  notValid: 'Valor no válido',
  otherNumbers: 'No está escrito como los demás números',
  otherDates: 'No está escrita como las demás fechas',
  cutCode: 'Una hoja de cálculo ha recortado este código',
  zone: 'La zona horaria no está clara',
  century: 'Escriba el año con cuatro cifras',
  noMatch: 'Valor desconocido',
  severalMatches: 'Coincide con varias entradas',
  tooLong: 'Demasiado largo',
  tooLarge: 'El número es demasiado grande',
  unreadable: 'Contiene un carácter ilegible',
  errorCell: 'La celda muestra un error',
  unsavedFormula: 'La fórmula nunca se calculó',
  required: 'Falta un valor obligatorio',
  noParent: 'Hace referencia a algo que no existe',
  exists: 'Ya existe',
  overlaps: 'Entra en conflicto con una fila guardada',
  notAllowed: 'Un valor no está permitido',
  forbidden: 'No tiene permiso para añadir esta fila',
  refused: 'La base de datos rechaza la fila',
  rowTooLong: 'La fila es demasiado larga',
  openQuote: 'Unas comillas no se cierran',
  joinedRows: 'Unas comillas unen varias líneas en una sola fila',
  innerQuotes: 'Las comillas dentro de una celda no están duplicadas',
  noHeading: 'Hay una celda junto a la tabla, sin encabezado',
  cells: (found, wanted) => `Número de celdas: ${found} en lugar de ${wanted}`,
};

const CHECKS: CheckPhrases = {
  value: {
    '>': 'Debe ser mayor que #',
    '>=': 'Debe ser al menos #',
    '<': 'Debe ser menor que #',
    '<=': 'Debe ser como máximo #',
    '=': 'Debe ser #',
    '<>': 'No debe ser #',
  },
  date: {
    '>': 'Debe ser posterior a #',
    '>=': 'No debe ser anterior a #',
    '<': 'Debe ser anterior a #',
    '<=': 'No debe ser posterior a #',
  },
  length: {
    '>': 'Debe tener más de # caracteres',
    '>=': 'Debe tener al menos # caracteres',
    '<': 'Debe tener menos de # caracteres',
    '<=': 'Debe tener como máximo # caracteres',
    '=': 'Debe tener exactamente # caracteres',
  },
  empty: 'No debe estar vacío',
  today: 'hoy',
  quoted: '«#»',
};

const WARNINGS: Record<string, string> = {
  APOSTROPHE_DROPPED: 'Se quitan los apóstrofos que impiden que una hoja de cálculo ejecute una celda.',
  TITLE_DROPPED: 'Se omiten las líneas que hay encima de la tabla.',
  BLANK_ROWS_DROPPED: 'Se omiten las filas vacías.',
  CURRENCY_DROPPED: 'Se quitan los símbolos de moneda de los números.',
  HEADER_REPEATED: 'Se omiten las filas que repiten los nombres de las columnas.',
  ROWS_MERGED: 'Unas comillas unen varias líneas en una sola fila. Compruebe que sea intencionado.',
  HIDDEN_ROWS: 'También se leen las filas ocultas o filtradas.',
  HEADER_JOINED: 'Los nombres de las columnas ocupan varias filas, que se unen.',
  SHORT_YEARS: 'Los años de dos cifras se entienden como 1970 o posteriores.',
  STRAY_QUOTES: 'Algunas comillas no tienen pareja y se conservan tal cual.',
};

export function wordsIn(locale: string): Words {
  const formats = formatsOf(locale);
  const { number, count, form, either, all, size, day } = formats;
  const lines = (rows: number) => count(rows, 'fila');
  return {
    // Choosing a file.
    drop: 'Suelte aquí un archivo CSV o un libro de Excel',
    choose: 'Elegir un archivo',
    paste: 'O pegue celdas de una hoja de cálculo',
    pastedName: 'Celdas pegadas',
    template: 'Descargar una plantilla vacía',
    reading: 'Leyendo el archivo…',
    oneFile: `Suelte un solo archivo cada vez. ${NOTHING_STORED}`,
    another: 'Elegir otro archivo',
    size: (bytes) => size(bytes),

    // How it is read.
    readAs: 'Cómo se lee el archivo',
    encoding: 'Codificación',
    delimiter: 'Separador',
    header: 'Primera fila',
    skipLines: 'La tabla empieza en',
    topRow: (line, text) => `Fila ${line}${text && `: ${text}`}`,
    skipFooter: 'Omitir al final',
    footerRows: (rows) => (rows ? lines(rows) : 'Nada'),
    dateOrder: 'Orden de las fechas',
    decimal: 'Separador decimal',
    notThatWay: 'El archivo no se puede leer así. Se ha restablecido el ajuste.',
    undecided: 'Elija una opción',
    automatic: 'Automático',
    encodings: {
      'utf-8': 'Unicode (UTF-8)',
      'utf-16le': 'Unicode (UTF-16)',
      'windows-1252': 'Europa occidental',
      'windows-1250': 'Europa central',
      'windows-1251': 'Cirílico',
      'windows-1253': 'Griego',
      'windows-1254': 'Turco',
      'windows-1255': 'Hebreo',
      'windows-1256': 'Árabe',
      'windows-1257': 'Báltico',
      macintosh: 'Europa occidental (Mac)',
      shift_jis: 'Japonés',
      gbk: 'Chino simplificado',
      big5: 'Chino tradicional',
      'euc-kr': 'Coreano',
    },
    delimiters: {
      ',': 'Coma',
      ';': 'Punto y coma',
      '\t': 'Tabulador',
      '|': 'Barra vertical',
    },
    headers: {
      true: 'Nombres de las columnas',
      false: 'Datos',
    },
    dateOrders: {
      dmy: 'Primero el día',
      mdy: 'Primero el mes',
      ymd: 'Primero el año',
    },
    decimals: {
      '.': 'Punto (1.5)',
      ',': 'Coma (1,5)',
    },
    warning: ({ code }) => WARNINGS[code] ?? '',

    // Questions.
    askSheet: '¿Qué hoja contiene las filas que se van a importar?',
    askEncoding: '¿Cuál de estos textos se ve bien?',
    askDelimiter: (row) => `¿Qué separa las columnas en «${row}»?`,
    askHeader: (row) => `La primera fila es «${row}». ¿Qué contiene?`,
    askFooter: (row) => `La fila «${row}» no se parece a las demás. ¿Dónde termina la tabla?`,
    footerAnswer: (rows) =>
      rows ? form(rows, 'Omitir la última fila', `Omitir las últimas ${lines(rows)}`) : 'Conservar todas las filas',
    askStart: (row) => `¿Dónde empieza la tabla? El archivo contiene «${row}».`,
    askNull: (example) => `¿Qué indica que falta un valor? El archivo contiene «${example}».`,
    nullAnswer: (text) => (text ? `«${text}»` : 'Una celda vacía'),
    askCentury: (example) => `¿A qué año se refiere ${example}?`,
    centuryAnswer: (first) => `Uno entre ${first} y ${first + 99}`,
    askZone: (example) => `¿En qué zona horaria se debe guardar ${example}?`,
    zoneAnswer: (zone) => (zone === 'as-written' ? 'Tal como está escrito' : zone),
    askDate: (example, readings) =>
      `¿${example} es ${either(readings.map((date) => `el ${day(date, differInYear(readings))}`))}?`,
    dateAnswer: (reading) => day(reading, true),
    askNumber: (example) => `¿Cuánto es ${example}?`,
    numberAnswer: (reading, hasDecimals) =>
      `Cerca de ${Math.round(reading)}: el signo separa los ${hasDecimals ? 'decimales' : 'miles'}`,
    askedLate: `Más abajo, el archivo se puede leer de dos formas. ${NOTHING_STORED} Responda a la pregunta y vuelva a intentarlo.`,
    askedAt: (line) => `Vea la línea ${number(line)} del archivo.`,
    askTable: (row) => `Parece que en «${row}» empieza una segunda tabla. ¿Cuál se debe importar?`,
    firstTable: 'La primera tabla',
    secondTable: 'La segunda tabla',
    oneTable: 'Todo es una sola tabla',
    firstTableApart: 'Para importar solo la primera tabla, guárdela en un archivo aparte.',

    // Matching columns.
    preview: 'Columnas y primeras filas',
    previewStored: 'Columnas y primeras filas, tal como se guardarán',
    inFile: (text) => `En el archivo: ${text}`,
    remembered: 'Las columnas se han asignado como en el último archivo con estos encabezados.',
    forget: 'Olvidar estas asignaciones',
    matchesLost: 'El archivo tiene ahora otras columnas, así que sus asignaciones ya no se aplican.',
    replacesAll: 'Esta importación sustituye todo lo guardado. Se eliminarán las filas que no estén en este archivo.',
    unnamed: (position) => `Columna ${position}`,
    importAs: (name) => `Importar «${name}» como`,
    ignore: 'Omitir',
    required: (label) => `${label} (obligatorio)`,
    missing: (labels) =>
      `Elija una columna para ${all(labels)} (${form(labels.length, 'obligatorio', 'obligatorios')}).`,
    nothingMatched: 'Elija al menos una columna para importar.',
    unanswered: 'Responda primero a las preguntas de arriba.',
    badCells: (labels) => `Las celdas marcadas en ${all(labels)} no son válidas.`,
    previewEnd: 'Últimas filas',
    badEnd: (flaw) => `Una de las últimas líneas no se puede leer: ${flaw}.`,
    mayBeTotal: 'Puede ser un total',
    mayBeMissing: 'Se guardará este texto',
    mayBeShortened: 'Pueden faltar dígitos',
    doubtfulCells: (labels) => `Revise las celdas marcadas en ${all(labels)}. Se guardarán tal como están escritas.`,
    onlyUpdates: (labels) =>
      `El archivo no tiene nada para ${all(labels)}. Puede actualizar filas guardadas, pero no añadir otras.`,
    emptySheet: 'Esta hoja no tiene filas que importar. Elija otra hoja u otro archivo.',
    onlyBadRows:
      'Este archivo solo tiene las filas que rechazó una comprobación. Esta no guardó nada, así que aún faltan las demás filas. Importe también el archivo original y elija «Importar las demás filas».',
    storedValue: storedValueIn(formats),
    badLine: (line, flaw) => `Línea ${number(line)}: ${flaw}.`,
    flawIn: (column, flaw) => (column === undefined ? flaw : `${column}: ${flaw}`),
    flaw: problemTranslator(REASONS, CHECKS, formats),

    // Sending.
    onError: 'Si una fila tiene un problema',
    stop: 'Parar y no importar nada',
    skip: 'Importar las demás filas',
    import: 'Importar',
    check: 'Comprobar sin importar',
    importing: 'Importando…',
    checking: 'Comprobando…',
    rows: lines,
    rate: (bytes) => `${size(Math.round(bytes))}/s`,
    timeLeft: (seconds) =>
      `Tiempo restante aproximado: ${seconds < 90 ? count(Math.ceil(seconds), 'segundo') : count(Math.round(seconds / 60), 'minuto')}`,
    starting: 'Preparando…',
    waiting: 'Esperando al servidor…',
    finishing: 'Terminando…',
    cancel: 'Cancelar',
    cancelled: `Cancelado. ${NOTHING_STORED}`,

    // The outcome.
    imported: ({ loaded }) => count(loaded, 'fila importada', 'filas importadas'),
    checked: ({ loaded }) => `Se ${form(loaded, 'puede', 'pueden')} importar ${lines(loaded)}`,
    details: ({ updated, skipped, rejected, deleted }, dryRun) =>
      sentences(
        updated > 0 && `Datos guardados que se ${dryRun ? 'sustituirían' : 'han sustituido'}: ${lines(updated)}.`,
        skipped > 0 && `Omitidas por estar repetidas o ya guardadas: ${lines(skipped)}.`,
        deleted > 0 && `${dryRun ? 'Se eliminarían' : 'Eliminadas'} por no estar en el archivo: ${lines(deleted)}.`,
        rejected > 0 && `${lines(rejected)} ${form(rejected, 'tiene un problema', 'tienen problemas')}.`,
        dryRun && `Esto ha sido solo una comprobación. ${NOTHING_STORED}`,
      ),
    badRows: (shown, total) =>
      shown < total ? `Las primeras ${number(shown)} filas con problemas` : 'Filas con problemas',
    line: 'Línea',
    row: 'Contenido',
    reason: 'Problema',
    skippedRows: (shown, total) => (shown < total ? `${number(shown)} de las filas omitidas` : 'Filas omitidas'),

    // Correcting.
    correctHere: 'Corrija las celdas de abajo o descarte sus filas.',
    correctElsewhere: 'Descargue las filas de abajo, corríjalas y suelte ese archivo aquí.',
    unknownValues: 'Valores desconocidos',
    means: (column, value, rows) => `${column} «${value}» (${lines(rows)}) significa`,
    typeValue: 'Escriba el valor correcto',
    cell: (column, line) => `${column}, línea ${line}`,
    dropRow: 'Descartar',
    dropLine: (line) => `Descartar la línea ${line}`,
    previous: 'Anterior',
    next: 'Siguiente',
    page: (first, last, total) => `${number(first)} a ${number(last)} de ${number(total)}`,
    importCorrected: 'Importar con estas correcciones',
    importCorrectedRows: 'Importar las filas corregidas',
    replacedBy: (line) => `Sustituida por la línea ${number(line)}`,
    earlierReplacedBy: (line) => `Una fila anterior con la misma clave se ha sustituido por la línea ${number(line)}`,
    useValue: (value) => `Usar «${value}»`,
    undo: 'Deshacer',
    undoMatch: (column, value) => `Deshacer la asignación de ${column} «${value}»`,
    wasMatched: (column, value, meant) => `${column} «${value}» se ha asignado a «${meant}».`,
    stillBad: 'Algunas filas siguen teniendo problemas, así que el archivo solo se ha comprobado.',
    discard: 'Sus correcciones no se han importado. ¿Desea descartarlas?',
    download: 'Descargar estas filas',
    badRowsName: (stem) => `${stem} - por corregir.xlsx`,
    back: 'Atrás',
    again: 'Importar otro archivo',

    // Failures.
    retry: 'Reintentar',
    listBad: 'Corregir las filas aquí',
    nothingStored: NOTHING_STORED,
    mayBeStored: 'Puede que las filas del intento anterior se hayan guardado. Búsquelas antes de volver a intentarlo.',
    picture: (name) =>
      `«${name}» es una imagen, no una tabla. ${NOTHING_STORED} Elija el archivo que contiene los datos.`,
    busy: `El servidor está ocupado con otras importaciones. ${NOTHING_STORED} Vuelva a intentarlo en un momento.`,
    notCsv: (name) =>
      `«${name}» no es un archivo CSV ni un libro .xlsx. ${NOTHING_STORED} Ábralo en una hoja de cálculo, guárdelo en uno de esos formatos y elija ese archivo.`,
    emptyFile: (name) => `«${name}» no tiene filas. ${NOTHING_STORED} Elija otro archivo.`,
    unreadable: (name) =>
      `«${name}» no se ha podido leer, o ha cambiado desde que lo eligió. ${NOTHING_STORED} Elíjalo de nuevo.`,
    forbidden: `Su sesión ha caducado o no permite hacer esto. ${NOTHING_STORED} Inicie sesión de nuevo y vuelva a intentarlo.`,
    lost: `Ha fallado la conexión con el servidor. ${NOTHING_STORED} Compruebe su red y vuelva a intentarlo.`,
    outcomeUnknown:
      'La conexión se perdió justo al final. No se sabe si las filas se han guardado. Búsquelas antes de volver a intentarlo.',
    tooLarge: `El archivo es demasiado grande para el servidor. ${NOTHING_STORED} Divídalo en archivos más pequeños.`,
    ambiguous: `Más abajo, el archivo se puede leer de dos formas. ${NOTHING_STORED} Indique la codificación, el orden de las fechas y el separador decimal, y vuelva a intentarlo.`,
    badRow: ({ line, column, value }, flaw) => {
      const place = [line ? `Línea ${number(line)}` : 'Una fila', column, value && `«${value}»`]
        .filter(Boolean)
        .join(', ');
      return `${place}: ${flaw}. ${NOTHING_STORED} Corríjala o elija importar las demás filas.`;
    },
    tooManyDeletes:
      'Este archivo eliminaría demasiadas filas guardadas. No se ha cambiado nada. Compruebe que esté completo.',
    tooManyBad: `Demasiadas filas tienen problemas. ${NOTHING_STORED} Revise las columnas y cómo se lee el archivo, y vuelva a intentarlo.`,
    failed: (message, code = message) =>
      `Algo ha salido mal (${code}). ${NOTHING_STORED} Vuelva a intentarlo o avise a los responsables de este sitio.`,
    databaseDown: `La base de datos no está disponible en este momento. ${NOTHING_STORED} Vuelva a intentarlo en unos minutos.`,
    cancelledTooLate: 'Era demasiado tarde para cancelar. La importación ya había terminado.',
    cancelledUnsure:
      'Canceló justo al final y el servidor no respondió. No se sabe si las filas se han guardado. Búsquelas antes de volver a intentarlo.',
    notTable: (name) => `«${name}» no es una tabla. ${NOTHING_STORED} Elija un archivo CSV o un libro de Excel.`,
  };
}
