// French. A model translated it from words.ts, and no native speaker has checked it.
import type { Words } from '../words.js';
import { differInYear, formatsOf, sentences, storedValueIn } from './formats.js';
import { type CheckPhrases, problemTranslator, type Reasons } from './reasons.js';

const NOTHING_STORED = 'Rien n’a été enregistré.';

const REASONS: Reasons = {
  notList: 'Ce n’est pas une liste',
  notInteger: 'Ce n’est pas un nombre entier',
  notNumber: 'Ce n’est pas un nombre',
  notTimestamp: 'Ce n’est pas une date avec heure',
  notDate: 'Ce n’est pas une date',
  notTime: 'Ce n’est pas une heure',
  notBoolean: 'Ce n’est ni oui ni non',
  notValid: 'Valeur non valide',
  otherNumbers: 'Écrit autrement que les autres nombres',
  otherDates: 'Écrite autrement que les autres dates',
  cutCode: 'Un tableur a tronqué ce code',
  zone: 'Le fuseau horaire est incertain',
  century: 'Écrivez l’année avec quatre chiffres',
  noMatch: 'Valeur inconnue',
  severalMatches: 'Correspond à plusieurs entrées',
  tooLong: 'Trop long',
  tooLarge: 'Le nombre est trop grand',
  unreadable: 'Contient un caractère illisible',
  errorCell: 'La cellule affiche une erreur',
  unsavedFormula: 'La formule n’a jamais été calculée',
  required: 'Une valeur obligatoire manque',
  noParent: 'Renvoie à un élément qui n’existe pas',
  exists: 'Existe déjà',
  overlaps: 'En conflit avec une ligne enregistrée',
  notAllowed: 'Une valeur n’est pas autorisée',
  forbidden: 'Vous n’avez pas le droit d’ajouter cette ligne',
  refused: 'La base de données refuse la ligne',
  rowTooLong: 'La ligne est trop longue',
  openQuote: 'Un guillemet n’est jamais fermé',
  joinedRows: 'Des guillemets réunissent plusieurs lignes en une seule',
  innerQuotes: 'Des guillemets dans une cellule ne sont pas doublés',
  noHeading: 'Une cellule est à côté du tableau, sans en-tête',
  cells: (found, wanted) => `Nombre de cellules : ${found} au lieu de ${wanted}`,
};

const CHECKS: CheckPhrases = {
  value: {
    '>': 'Doit être supérieur à #',
    '>=': 'Doit valoir au moins #',
    '<': 'Doit être inférieur à #',
    '<=': 'Doit valoir au plus #',
    '=': 'Doit valoir #',
    '<>': 'Ne doit pas valoir #',
  },
  date: {
    '>': 'Doit être après #',
    '>=': 'Ne doit pas être avant #',
    '<': 'Doit être avant #',
    '<=': 'Ne doit pas être après #',
  },
  length: {
    '>': 'Doit avoir plus de # caractères',
    '>=': 'Doit avoir au moins # caractères',
    '<': 'Doit avoir moins de # caractères',
    '<=': 'Doit avoir au plus # caractères',
    '=': 'Doit avoir exactement # caractères',
  },
  empty: 'Ne doit pas être vide',
  today: 'aujourd’hui',
  quoted: '« # »',
};

const WARNINGS: Record<string, string> = {
  APOSTROPHE_DROPPED: 'Les apostrophes qui empêchent un tableur d’exécuter une cellule sont retirées.',
  TITLE_DROPPED: 'Les lignes au-dessus du tableau sont ignorées.',
  BLANK_ROWS_DROPPED: 'Les lignes vides sont ignorées.',
  CURRENCY_DROPPED: 'Les symboles monétaires sont retirés des nombres.',
  HEADER_REPEATED: 'Les lignes qui répètent les noms des colonnes sont ignorées.',
  ROWS_MERGED: 'Des guillemets réunissent plusieurs lignes en une seule. Vérifiez que c’est voulu.',
  HIDDEN_ROWS: 'Les lignes masquées ou filtrées sont lues aussi.',
  HEADER_JOINED: 'Les noms des colonnes occupent plusieurs lignes, qui sont réunies.',
  SHORT_YEARS: 'Les années à deux chiffres sont comprises comme 1970 ou après.',
  STRAY_QUOTES: 'Certains guillemets ne vont pas par paire, et sont gardés tels quels.',
};

export function wordsIn(locale: string): Words {
  const formats = formatsOf(locale);
  const { number, count, form, either, all, size, day } = formats;
  const lines = (rows: number) => count(rows, 'ligne');
  return {
    // Choosing a file.
    drop: 'Déposez ici un fichier CSV ou un classeur Excel',
    choose: 'Choisir un fichier',
    paste: 'Ou collez des cellules d’un tableur',
    pastedName: 'Cellules collées',
    template: 'Télécharger un modèle vide',
    reading: 'Lecture du fichier…',
    oneFile: `Déposez un seul fichier à la fois. ${NOTHING_STORED}`,
    another: 'Choisir un autre fichier',
    size: (bytes) => size(bytes, 'o'),

    // How it is read.
    readAs: 'Comment le fichier est lu',
    encoding: 'Encodage',
    delimiter: 'Séparateur',
    header: 'Première ligne',
    skipLines: 'Début du tableau',
    topRow: (line, text) => `Ligne ${line}${text && ` : ${text}`}`,
    skipFooter: 'Ignorer à la fin',
    footerRows: (rows) => (rows ? lines(rows) : 'Rien'),
    dateOrder: 'Ordre des dates',
    decimal: 'Séparateur décimal',
    notThatWay: 'Le fichier ne peut pas être lu ainsi. Le réglage a été rétabli.',
    undecided: 'Veuillez choisir',
    automatic: 'Automatique',
    encodings: {
      'utf-8': 'Unicode (UTF-8)',
      'utf-16le': 'Unicode (UTF-16)',
      'windows-1252': 'Europe de l’Ouest',
      'windows-1250': 'Europe centrale',
      'windows-1251': 'Cyrillique',
      'windows-1253': 'Grec',
      'windows-1254': 'Turc',
      'windows-1255': 'Hébreu',
      'windows-1256': 'Arabe',
      'windows-1257': 'Balte',
      macintosh: 'Europe de l’Ouest (Mac)',
      shift_jis: 'Japonais',
      gbk: 'Chinois simplifié',
      big5: 'Chinois traditionnel',
      'euc-kr': 'Coréen',
    },
    delimiters: {
      ',': 'Virgule',
      ';': 'Point-virgule',
      '\t': 'Tabulation',
      '|': 'Barre verticale',
    },
    headers: {
      true: 'Noms des colonnes',
      false: 'Données',
    },
    dateOrders: {
      dmy: 'Jour d’abord',
      mdy: 'Mois d’abord',
      ymd: 'Année d’abord',
    },
    decimals: {
      '.': 'Point (1.5)',
      ',': 'Virgule (1,5)',
    },
    warning: ({ code }) => WARNINGS[code] ?? '',

    // Questions.
    askSheet: 'Quelle feuille contient les lignes à importer ?',
    askEncoding: 'Quel texte vous semble correct ?',
    askDelimiter: (row) => `Qu’est-ce qui sépare les colonnes dans « ${row} » ?`,
    askHeader: (row) => `La première ligne est « ${row} ». Que contient-elle ?`,
    askFooter: (row) => `La ligne « ${row} » ne ressemble pas aux autres. Où finit le tableau ?`,
    footerAnswer: (rows) =>
      rows
        ? form(rows, 'Ignorer la dernière ligne', `Ignorer les ${number(rows)} dernières lignes`)
        : 'Garder toutes les lignes',
    askStart: (row) => `Où commence le tableau ? Le fichier contient « ${row} ».`,
    askNull: (example) => `Qu’est-ce qui indique une valeur manquante ? Le fichier contient « ${example} ».`,
    nullAnswer: (text) => (text ? `« ${text} »` : 'Une cellule vide'),
    askCentury: (example) => `De quelle année s’agit-il dans ${example} ?`,
    centuryAnswer: (first) => `Une année de ${first} à ${first + 99}`,
    askZone: (example) => `Dans quel fuseau horaire faut-il enregistrer ${example} ?`,
    zoneAnswer: (zone) => (zone === 'as-written' ? 'Tel quel' : zone),
    askDate: (example, readings) =>
      `${example}, est-ce ${either(readings.map((date) => `le ${day(date, differInYear(readings))}`))} ?`,
    dateAnswer: (reading) => day(reading, true),
    askNumber: (example) => `Combien vaut ${example} ?`,
    numberAnswer: (reading, hasDecimals) =>
      `Environ ${Math.round(reading)} : le signe sépare les ${hasDecimals ? 'décimales' : 'milliers'}`,
    askedLate: `Plus bas, le fichier peut se lire de deux façons. ${NOTHING_STORED} Répondez à la question, puis réessayez.`,
    askedAt: (line) => `Voir la ligne ${number(line)} du fichier.`,
    askTable: (row) => `Un second tableau semble commencer à « ${row} ». Lequel faut-il importer ?`,
    firstTable: 'Le premier tableau',
    secondTable: 'Le second tableau',
    oneTable: 'C’est un seul tableau',
    firstTableApart: 'Pour n’importer que le premier tableau, enregistrez-le dans un fichier à part.',

    // Matching columns.
    preview: 'Colonnes et premières lignes',
    previewStored: 'Colonnes et premières lignes, telles qu’elles seront enregistrées',
    inFile: (text) => `Dans le fichier : ${text}`,
    remembered: 'Les colonnes sont associées comme pour le dernier fichier qui avait ces en-têtes.',
    forget: 'Oublier ces associations',
    matchesLost: 'Le fichier a maintenant d’autres colonnes. Vos associations ne s’appliquent donc plus.',
    replacesAll: 'Cet import remplace tout ce qui est enregistré. Les lignes absentes de ce fichier seront supprimées.',
    unnamed: (position) => `Colonne ${position}`,
    importAs: (name) => `Importer « ${name} » comme`,
    ignore: 'Ignorer',
    required: (label) => `${label} (obligatoire)`,
    missing: (labels) =>
      `Choisissez une colonne pour ${all(labels)} (${form(labels.length, 'obligatoire', 'obligatoires')}).`,
    nothingMatched: 'Choisissez au moins une colonne à importer.',
    unanswered: 'Répondez d’abord aux questions ci-dessus.',
    badCells: (labels) => `Les cellules marquées sous ${all(labels)} ne conviennent pas.`,
    previewEnd: 'Dernières lignes',
    badEnd: (flaw) => `Une des dernières lignes est illisible : ${flaw}.`,
    mayBeTotal: 'Peut-être un total',
    mayBeMissing: 'Ce texte sera enregistré tel quel',
    mayBeShortened: 'Des chiffres manquent peut-être',
    doubtfulCells: (labels) =>
      `Vérifiez les cellules marquées sous ${all(labels)}. Elles seront enregistrées telles quelles.`,
    onlyUpdates: (labels) =>
      `Le fichier n’a rien pour ${all(labels)}. Il peut modifier des lignes enregistrées, mais pas en ajouter.`,
    emptySheet: 'Cette feuille n’a aucune ligne à importer. Choisissez une autre feuille ou un autre fichier.',
    onlyBadRows:
      'Ce fichier ne contient que les lignes refusées par une vérification. Celle-ci n’a rien enregistré, les autres lignes manquent donc encore. Importez aussi le fichier d’origine, en choisissant « Importer les autres lignes ».',
    storedValue: storedValueIn(formats),
    badLine: (line, flaw) => `Ligne ${number(line)} : ${flaw}.`,
    flawIn: (column, flaw) => (column === undefined ? flaw : `${column} : ${flaw}`),
    flaw: problemTranslator(REASONS, CHECKS, formats),

    // Sending.
    onError: 'Si une ligne pose problème',
    stop: 'Arrêter, sans rien importer',
    skip: 'Importer les autres lignes',
    import: 'Importer',
    check: 'Vérifier sans importer',
    importing: 'Import en cours…',
    checking: 'Vérification en cours…',
    rows: lines,
    rate: (bytes) => `${size(Math.round(bytes), 'o')}/s`,
    timeLeft: (seconds) =>
      `Encore environ ${seconds < 90 ? count(Math.ceil(seconds), 'seconde') : count(Math.round(seconds / 60), 'minute')}`,
    starting: 'Préparation…',
    waiting: 'En attente du serveur…',
    finishing: 'Finalisation…',
    cancel: 'Annuler',
    cancelled: `Annulé. ${NOTHING_STORED}`,

    // The outcome.
    imported: ({ loaded }) => count(loaded, 'ligne importée', 'lignes importées'),
    checked: ({ loaded }) => `${lines(loaded)} ${form(loaded, 'peut être importée', 'peuvent être importées')}`,
    details: ({ updated, skipped, rejected, deleted }, dryRun) =>
      sentences(
        updated > 0 && `Données enregistrées ${dryRun ? 'à remplacer' : 'remplacées'} : ${lines(updated)}.`,
        skipped > 0 && `Ignorées, car en double ou déjà enregistrées : ${lines(skipped)}.`,
        deleted > 0 && `${dryRun ? 'À supprimer' : 'Supprimées'}, car absentes du fichier : ${lines(deleted)}.`,
        rejected > 0 && `${lines(rejected)} ${form(rejected, 'pose', 'posent')} problème.`,
        dryRun && `Ce n’était qu’une vérification. ${NOTHING_STORED}`,
      ),
    badRows: (shown, total) =>
      shown < total ? `Les ${number(shown)} premières lignes à corriger` : 'Lignes à corriger',
    line: 'Ligne',
    row: 'Contenu',
    reason: 'Problème',
    skippedRows: (shown, total) => (shown < total ? `${number(shown)} des lignes ignorées` : 'Lignes ignorées'),

    // Correcting.
    correctHere: 'Corrigez les cellules ci-dessous, ou écartez leurs lignes.',
    correctElsewhere: 'Téléchargez les lignes ci-dessous, corrigez-les, puis déposez ce fichier ici.',
    unknownValues: 'Valeurs inconnues',
    means: (column, value, rows) => `${column} « ${value} » (${lines(rows)}) signifie`,
    typeValue: 'Saisissez la bonne valeur',
    cell: (column, line) => `${column}, ligne ${line}`,
    dropRow: 'Écarter',
    dropLine: (line) => `Écarter la ligne ${line}`,
    previous: 'Précédent',
    next: 'Suivant',
    page: (first, last, total) => `${number(first)} à ${number(last)} sur ${number(total)}`,
    importCorrected: 'Importer avec ces corrections',
    importCorrectedRows: 'Importer les lignes corrigées',
    replacedBy: (line) => `Remplacée par la ligne ${number(line)}`,
    earlierReplacedBy: (line) => `Une ligne précédente de même clé a été remplacée par la ligne ${number(line)}`,
    useValue: (value) => `Utiliser « ${value} »`,
    undo: 'Annuler',
    undoMatch: (column, value) => `Annuler l’association de ${column} « ${value} »`,
    wasMatched: (column, value, meant) => `${column} « ${value} » a été associé à « ${meant} ».`,
    stillBad: 'Certaines lignes posent encore problème. Le fichier a donc seulement été vérifié.',
    discard: 'Vos corrections n’ont pas été importées. Les abandonner ?',
    download: 'Télécharger ces lignes',
    badRowsName: (stem) => `${stem} - à corriger.xlsx`,
    back: 'Retour',
    again: 'Importer un autre fichier',

    // Failures.
    retry: 'Réessayer',
    listBad: 'Corriger les lignes ici',
    nothingStored: NOTHING_STORED,
    mayBeStored: 'Les lignes de l’essai précédent ont peut-être été enregistrées. Cherchez-les avant de réessayer.',
    picture: (name) =>
      `« ${name} » est une image, pas un tableau. ${NOTHING_STORED} Choisissez le fichier qui contient les données.`,
    busy: `Le serveur est occupé par d’autres imports. ${NOTHING_STORED} Réessayez dans un instant.`,
    notCsv: (name) =>
      `« ${name} » n’est ni un fichier CSV ni un classeur .xlsx. ${NOTHING_STORED} Ouvrez-le dans un tableur, enregistrez-le dans l’un de ces formats, puis choisissez ce fichier.`,
    emptyFile: (name) => `« ${name} » n’a aucune ligne. ${NOTHING_STORED} Choisissez un autre fichier.`,
    unreadable: (name) =>
      `« ${name} » est illisible, ou a changé depuis que vous l’avez choisi. ${NOTHING_STORED} Choisissez-le de nouveau.`,
    forbidden: `Votre session a expiré, ou ne le permet pas. ${NOTHING_STORED} Reconnectez-vous, puis réessayez.`,
    lost: `La connexion au serveur a échoué. ${NOTHING_STORED} Vérifiez votre réseau, puis réessayez.`,
    outcomeUnknown:
      'La connexion a été perdue tout à la fin. On ne sait pas si les lignes ont été enregistrées. Cherchez-les avant de réessayer.',
    tooLarge: `Le fichier est trop gros pour le serveur. ${NOTHING_STORED} Divisez-le en fichiers plus petits.`,
    ambiguous: `Plus bas, le fichier peut se lire de deux façons. ${NOTHING_STORED} Indiquez l’encodage, l’ordre des dates et le séparateur décimal, puis réessayez.`,
    badRow: ({ line, column, value }, flaw) => {
      const place = [line ? `Ligne ${number(line)}` : 'Une ligne', column, value && `« ${value} »`]
        .filter(Boolean)
        .join(', ');
      return `${place} : ${flaw}. ${NOTHING_STORED} Corrigez-la, ou choisissez d’importer les autres lignes.`;
    },
    tooManyDeletes:
      'Ce fichier supprimerait trop de lignes enregistrées. Rien n’a été modifié. Vérifiez qu’il est complet.',
    tooManyBad: `Trop de lignes posent problème. ${NOTHING_STORED} Vérifiez les colonnes et la façon dont le fichier est lu, puis réessayez.`,
    failed: (message, code = message) =>
      `Une erreur s’est produite (${code}). ${NOTHING_STORED} Réessayez, ou prévenez les responsables de ce site.`,
    databaseDown: `La base de données est indisponible pour le moment. ${NOTHING_STORED} Réessayez dans quelques minutes.`,
    cancelledTooLate: 'Il était trop tard pour annuler. L’import était déjà terminé.',
    cancelledUnsure:
      'Vous avez annulé tout à la fin, et le serveur n’a pas répondu. On ne sait pas si les lignes ont été enregistrées. Cherchez-les avant de réessayer.',
    notTable: (name) =>
      `« ${name} » n’est pas un tableau. ${NOTHING_STORED} Choisissez un fichier CSV ou un classeur Excel.`,
  };
}
