// Portuguese, as Brazil writes it. A model translated it from words.ts, and no native speaker has checked it.
import type { Words } from '../words.js';
import { differInYear, formatsOf, sentences, storedValueIn } from './formats.js';
import { type CheckPhrases, problemTranslator, type Reasons } from './reasons.js';

const NOTHING_STORED = 'Nada foi salvo.';

const REASONS: Reasons = {
  notList: 'Não é uma lista',
  notInteger: 'Não é um número inteiro',
  notNumber: 'Não é um número',
  notTimestamp: 'Não é uma data com hora',
  notDate: 'Não é uma data',
  notTime: 'Não é uma hora',
  notBoolean: 'Não é sim nem não',
  notValid: 'Valor inválido',
  otherNumbers: 'Não está escrito como os outros números',
  otherDates: 'Não está escrita como as outras datas',
  cutCode: 'Uma planilha encurtou este código',
  zone: 'O fuso horário não está claro',
  century: 'Escreva o ano com quatro dígitos',
  noMatch: 'Valor desconhecido',
  severalMatches: 'Corresponde a vários registros',
  tooLong: 'Longo demais',
  tooLarge: 'O número é grande demais',
  unreadable: 'Contém um caractere ilegível',
  errorCell: 'A célula mostra um erro',
  unsavedFormula: 'A fórmula nunca foi calculada',
  required: 'Falta um valor obrigatório',
  noParent: 'Refere-se a algo que não existe',
  exists: 'Já existe',
  overlaps: 'Está em conflito com uma linha salva',
  notAllowed: 'Um valor não é permitido',
  forbidden: 'Você não tem permissão para adicionar esta linha',
  refused: 'O banco de dados recusa a linha',
  rowTooLong: 'A linha é longa demais',
  openQuote: 'Há aspas que nunca se fecham',
  joinedRows: 'Aspas juntam várias linhas em uma só',
  innerQuotes: 'As aspas dentro de uma célula não estão duplicadas',
  noHeading: 'Há uma célula ao lado da tabela, sem cabeçalho',
  cells: (found, wanted) => `Número de células: ${found} em vez de ${wanted}`,
};

const CHECKS: CheckPhrases = {
  value: {
    '>': 'Deve ser maior que #',
    '>=': 'Deve ser pelo menos #',
    '<': 'Deve ser menor que #',
    '<=': 'Deve ser no máximo #',
    '=': 'Deve ser #',
    '<>': 'Não pode ser #',
  },
  date: {
    '>': 'Deve ser posterior a #',
    '>=': 'Não pode ser anterior a #',
    '<': 'Deve ser anterior a #',
    '<=': 'Não pode ser posterior a #',
  },
  length: {
    '>': 'Deve ter mais de # caracteres',
    '>=': 'Deve ter pelo menos # caracteres',
    '<': 'Deve ter menos de # caracteres',
    '<=': 'Deve ter no máximo # caracteres',
    '=': 'Deve ter exatamente # caracteres',
  },
  empty: 'Não pode ficar vazio',
  today: 'hoje',
  quoted: '“#”',
};

const WARNINGS: Record<string, string> = {
  APOSTROPHE_DROPPED: 'Os apóstrofos que impedem uma planilha de executar uma célula são retirados.',
  TITLE_DROPPED: 'As linhas acima da tabela são ignoradas.',
  BLANK_ROWS_DROPPED: 'As linhas vazias são ignoradas.',
  CURRENCY_DROPPED: 'Os símbolos de moeda são retirados dos números.',
  HEADER_REPEATED: 'As linhas que repetem os nomes das colunas são ignoradas.',
  ROWS_MERGED: 'Aspas juntam várias linhas em uma só. Verifique se isso é intencional.',
  HIDDEN_ROWS: 'As linhas ocultas ou filtradas também são lidas.',
  HEADER_JOINED: 'Os nomes das colunas ocupam várias linhas, que são unidas.',
  SHORT_YEARS: 'Os anos de dois dígitos são entendidos como 1970 ou depois.',
  STRAY_QUOTES: 'Algumas aspas não formam par e são mantidas como estão.',
};

export function wordsIn(locale: string): Words {
  const formats = formatsOf(locale);
  const { number, count, form, either, all, size, day } = formats;
  const lines = (rows: number) => count(rows, 'linha');
  return {
    // Choosing a file.
    drop: 'Solte aqui um arquivo CSV ou uma planilha do Excel',
    choose: 'Escolher um arquivo',
    paste: 'Ou cole células de uma planilha',
    pastedName: 'Células coladas',
    template: 'Baixar um modelo vazio',
    reading: 'Lendo o arquivo…',
    oneFile: `Solte um arquivo de cada vez. ${NOTHING_STORED}`,
    another: 'Escolher outro arquivo',
    size: (bytes) => size(bytes),

    // How it is read.
    readAs: 'Como o arquivo é lido',
    encoding: 'Codificação',
    delimiter: 'Separador',
    header: 'Primeira linha',
    skipLines: 'A tabela começa em',
    topRow: (line, text) => `Linha ${line}${text && `: ${text}`}`,
    skipFooter: 'Ignorar no final',
    footerRows: (rows) => (rows ? lines(rows) : 'Nada'),
    dateOrder: 'Ordem das datas',
    decimal: 'Separador decimal',
    notThatWay: 'O arquivo não pode ser lido assim. A configuração foi restaurada.',
    undecided: 'Escolha uma opção',
    automatic: 'Automático',
    encodings: {
      'utf-8': 'Unicode (UTF-8)',
      'utf-16le': 'Unicode (UTF-16)',
      'windows-1252': 'Europa Ocidental',
      'windows-1250': 'Europa Central',
      'windows-1251': 'Cirílico',
      'windows-1253': 'Grego',
      'windows-1254': 'Turco',
      'windows-1255': 'Hebraico',
      'windows-1256': 'Árabe',
      'windows-1257': 'Báltico',
      macintosh: 'Europa Ocidental (Mac)',
      shift_jis: 'Japonês',
      gbk: 'Chinês simplificado',
      big5: 'Chinês tradicional',
      'euc-kr': 'Coreano',
    },
    delimiters: {
      ',': 'Vírgula',
      ';': 'Ponto e vírgula',
      '\t': 'Tabulação',
      '|': 'Barra vertical',
    },
    headers: {
      true: 'Nomes das colunas',
      false: 'Dados',
    },
    dateOrders: {
      dmy: 'Dia primeiro',
      mdy: 'Mês primeiro',
      ymd: 'Ano primeiro',
    },
    decimals: {
      '.': 'Ponto (1.5)',
      ',': 'Vírgula (1,5)',
    },
    warning: ({ code }) => WARNINGS[code] ?? '',

    // Questions.
    askSheet: 'Qual aba contém as linhas a importar?',
    askEncoding: 'Qual destes textos parece correto?',
    askDelimiter: (row) => `O que separa as colunas em “${row}”?`,
    askHeader: (row) => `A primeira linha é “${row}”. O que ela contém?`,
    askFooter: (row) => `A linha “${row}” não se parece com as outras. Onde termina a tabela?`,
    footerAnswer: (rows) =>
      rows ? form(rows, 'Ignorar a última linha', `Ignorar as últimas ${lines(rows)}`) : 'Manter todas as linhas',
    askStart: (row) => `Onde começa a tabela? O arquivo contém “${row}”.`,
    askNull: (example) => `O que indica um valor ausente? O arquivo contém “${example}”.`,
    nullAnswer: (text) => (text ? `“${text}”` : 'Uma célula vazia'),
    askCentury: (example) => `A que ano se refere ${example}?`,
    centuryAnswer: (first) => `Um entre ${first} e ${first + 99}`,
    askZone: (example) => `Em que fuso horário deve ser salvo ${example}?`,
    zoneAnswer: (zone) => (zone === 'as-written' ? 'Como está escrito' : zone),
    askDate: (example, readings) =>
      `${example} é ${either(readings.map((date) => `${day(date, differInYear(readings))}`))}?`,
    dateAnswer: (reading) => day(reading, true),
    askNumber: (example) => `Quanto é ${example}?`,
    numberAnswer: (reading, hasDecimals) =>
      `Cerca de ${Math.round(reading)}: o sinal separa os ${hasDecimals ? 'decimais' : 'milhares'}`,
    askedLate: `Mais abaixo, o arquivo pode ser lido de duas formas. ${NOTHING_STORED} Responda à pergunta e tente de novo.`,
    askedAt: (line) => `Veja a linha ${number(line)} do arquivo.`,
    askTable: (row) => `Uma segunda tabela parece começar em “${row}”. Qual deve ser importada?`,
    firstTable: 'A primeira tabela',
    secondTable: 'A segunda tabela',
    oneTable: 'É tudo uma só tabela',
    firstTableApart: 'Para importar só a primeira tabela, salve-a em um arquivo separado.',

    // Matching columns.
    preview: 'Colunas e primeiras linhas',
    previewStored: 'Colunas e primeiras linhas, como serão salvas',
    inFile: (text) => `No arquivo: ${text}`,
    remembered: 'As colunas foram associadas como no último arquivo com estes cabeçalhos.',
    forget: 'Esquecer estas associações',
    matchesLost: 'O arquivo agora tem outras colunas, por isso suas associações não valem mais.',
    replacesAll:
      'Esta importação substitui tudo o que está salvo. As linhas que não estão neste arquivo serão removidas.',
    unnamed: (position) => `Coluna ${position}`,
    importAs: (name) => `Importar “${name}” como`,
    ignore: 'Ignorar',
    required: (label) => `${label} (obrigatório)`,
    missing: (labels) =>
      `Escolha uma coluna para ${all(labels)} (${form(labels.length, 'obrigatório', 'obrigatórios')}).`,
    nothingMatched: 'Escolha pelo menos uma coluna para importar.',
    unanswered: 'Responda primeiro às perguntas acima.',
    badCells: (labels) => `As células marcadas em ${all(labels)} não são válidas.`,
    previewEnd: 'Últimas linhas',
    badEnd: (flaw) => `Uma das últimas linhas não pode ser lida: ${flaw}.`,
    mayBeTotal: 'Pode ser um total',
    mayBeMissing: 'Este texto será salvo',
    mayBeShortened: 'Podem faltar dígitos',
    doubtfulCells: (labels) => `Confira as células marcadas em ${all(labels)}. Elas serão salvas como estão escritas.`,
    onlyUpdates: (labels) =>
      `O arquivo não tem nada para ${all(labels)}. Ele pode atualizar linhas salvas, mas não adicionar novas.`,
    emptySheet: 'Esta aba não tem linhas para importar. Escolha outra aba ou outro arquivo.',
    onlyBadRows:
      'Este arquivo tem só as linhas que uma verificação recusou. Ela não salvou nada, por isso as outras linhas ainda faltam. Importe também o arquivo original e escolha “Importar as outras linhas”.',
    storedValue: storedValueIn(formats),
    badLine: (line, flaw) => `Linha ${number(line)}: ${flaw}.`,
    flawIn: (column, flaw) => (column === undefined ? flaw : `${column}: ${flaw}`),
    flaw: problemTranslator(REASONS, CHECKS, formats),

    // Sending.
    onError: 'Se uma linha tiver um problema',
    stop: 'Parar e não importar nada',
    skip: 'Importar as outras linhas',
    import: 'Importar',
    check: 'Verificar sem importar',
    importing: 'Importando…',
    checking: 'Verificando…',
    rows: lines,
    rate: (bytes) => `${size(Math.round(bytes))}/s`,
    timeLeft: (seconds) =>
      `Tempo restante aproximado: ${seconds < 90 ? count(Math.ceil(seconds), 'segundo') : count(Math.round(seconds / 60), 'minuto')}`,
    starting: 'Preparando…',
    waiting: 'Aguardando o servidor…',
    finishing: 'Concluindo…',
    cancel: 'Cancelar',
    cancelled: `Cancelado. ${NOTHING_STORED}`,

    // The outcome.
    imported: ({ loaded }) => count(loaded, 'linha importada', 'linhas importadas'),
    checked: ({ loaded }) => `É possível importar ${lines(loaded)}`,
    details: ({ updated, skipped, rejected, deleted }, dryRun) =>
      sentences(
        updated > 0 && `Dados salvos que ${dryRun ? 'seriam' : 'foram'} substituídos: ${lines(updated)}.`,
        skipped > 0 && `Ignoradas por estarem repetidas ou já salvas: ${lines(skipped)}.`,
        deleted > 0 && `${dryRun ? 'Seriam removidas' : 'Removidas'} por não estarem no arquivo: ${lines(deleted)}.`,
        rejected > 0 && `${lines(rejected)} ${form(rejected, 'tem um problema', 'têm problemas')}.`,
        dryRun && `Esta foi só uma verificação. ${NOTHING_STORED}`,
      ),
    badRows: (shown, total) =>
      shown < total ? `As primeiras ${number(shown)} linhas com problemas` : 'Linhas com problemas',
    line: 'Linha',
    row: 'Conteúdo',
    reason: 'Problema',
    skippedRows: (shown, total) => (shown < total ? `${number(shown)} das linhas ignoradas` : 'Linhas ignoradas'),

    // Correcting.
    correctHere: 'Corrija as células abaixo ou descarte as suas linhas.',
    correctElsewhere: 'Baixe as linhas abaixo, corrija-as e solte esse arquivo aqui.',
    unknownValues: 'Valores desconhecidos',
    means: (column, value, rows) => `${column} “${value}” (${lines(rows)}) significa`,
    typeValue: 'Digite o valor correto',
    cell: (column, line) => `${column}, linha ${line}`,
    dropRow: 'Descartar',
    dropLine: (line) => `Descartar a linha ${line}`,
    previous: 'Anterior',
    next: 'Próxima',
    page: (first, last, total) => `${number(first)} a ${number(last)} de ${number(total)}`,
    importCorrected: 'Importar com estas correções',
    importCorrectedRows: 'Importar as linhas corrigidas',
    replacedBy: (line) => `Substituída pela linha ${number(line)}`,
    earlierReplacedBy: (line) => `Uma linha anterior com a mesma chave foi substituída pela linha ${number(line)}`,
    useValue: (value) => `Usar “${value}”`,
    undo: 'Desfazer',
    undoMatch: (column, value) => `Desfazer a associação de ${column} “${value}”`,
    wasMatched: (column, value, meant) => `${column} “${value}” foi associado a “${meant}”.`,
    stillBad: 'Algumas linhas ainda têm problemas, por isso o arquivo foi só verificado.',
    discard: 'Suas correções não foram importadas. Deseja descartá-las?',
    download: 'Baixar estas linhas',
    badRowsName: (stem) => `${stem} - a corrigir.xlsx`,
    back: 'Voltar',
    again: 'Importar outro arquivo',

    // Failures.
    retry: 'Tentar de novo',
    listBad: 'Corrigir as linhas aqui',
    nothingStored: NOTHING_STORED,
    mayBeStored: 'As linhas da tentativa anterior podem ter sido salvas. Procure-as antes de tentar de novo.',
    picture: (name) =>
      `“${name}” é uma imagem, não uma tabela. ${NOTHING_STORED} Escolha o arquivo que contém os dados.`,
    busy: `O servidor está ocupado com outras importações. ${NOTHING_STORED} Tente de novo em instantes.`,
    notCsv: (name) =>
      `“${name}” não é um arquivo CSV nem uma planilha .xlsx. ${NOTHING_STORED} Abra-o em um programa de planilhas, salve-o em um desses formatos e escolha esse arquivo.`,
    emptyFile: (name) => `“${name}” não tem linhas. ${NOTHING_STORED} Escolha outro arquivo.`,
    unreadable: (name) =>
      `“${name}” não pôde ser lido, ou mudou desde que você o escolheu. ${NOTHING_STORED} Escolha-o de novo.`,
    forbidden: `Sua sessão expirou ou não permite fazer isto. ${NOTHING_STORED} Entre novamente e tente de novo.`,
    lost: `A conexão com o servidor falhou. ${NOTHING_STORED} Verifique sua rede e tente de novo.`,
    outcomeUnknown:
      'A conexão caiu bem no final. Não se sabe se as linhas foram salvas. Procure-as antes de tentar de novo.',
    tooLarge: `O arquivo é grande demais para o servidor. ${NOTHING_STORED} Divida-o em arquivos menores.`,
    ambiguous: `Mais abaixo, o arquivo pode ser lido de duas formas. ${NOTHING_STORED} Defina a codificação, a ordem das datas e o separador decimal, e tente de novo.`,
    badRow: ({ line, column, value }, flaw) => {
      const place = [line ? `Linha ${number(line)}` : 'Uma linha', column, value && `“${value}”`]
        .filter(Boolean)
        .join(', ');
      return `${place}: ${flaw}. ${NOTHING_STORED} Corrija-a ou escolha importar as outras linhas.`;
    },
    tooManyDeletes: 'Este arquivo removeria linhas salvas demais. Nada foi alterado. Verifique se ele está completo.',
    tooManyBad: `Há linhas demais com problemas. ${NOTHING_STORED} Confira as colunas e como o arquivo é lido, e tente de novo.`,
    failed: (message, code = message) =>
      `Algo deu errado (${code}). ${NOTHING_STORED} Tente de novo ou avise os responsáveis por este site.`,
    databaseDown: `O banco de dados não está disponível no momento. ${NOTHING_STORED} Tente de novo em alguns minutos.`,
    cancelledTooLate: 'Era tarde demais para cancelar. A importação já tinha terminado.',
    cancelledUnsure:
      'Você cancelou bem no final, e o servidor não respondeu. Não se sabe se as linhas foram salvas. Procure-as antes de tentar de novo.',
    notTable: (name) =>
      `“${name}” não é uma tabela. ${NOTHING_STORED} Escolha um arquivo CSV ou uma planilha do Excel.`,
  };
}
