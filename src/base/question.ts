/** An ambiguity in a file, which the caller resolves by setting one option. */
export interface Question {
  option:
    | 'delimiter'
    | 'header'
    | 'skipLines'
    | 'skipFooter'
    | 'null'
    | 'decimal'
    | 'dateOrder'
    | 'firstYear'
    | 'zone'
    | 'encoding'
    | 'sheet'
    | 'entry'
    | 'path';
  choices: (string | boolean | number)[];
  /** What was seen, where the option and the example do not say it. */
  reason?: string | undefined;
  /** The ambiguous text. For a choice of sheets, files or arrays, the name of the one that was read for now. */
  example: string;
  /** Where that text is, if it is in one row. */
  line?: number | undefined;
  /** For a second table below the first: the `skipLines` that reads the second. */
  secondTable?: number | undefined;
  /** For `skipFooter`, which counts lines: how many more lines than rows the footer has, if the two differ. */
  extraLines?: number | undefined;
}
