// A simple CHECK constraint on one column, as data. A gateway sends it beside its English message, so that a page can
// describe it in another language.

export type Comparison = '>' | '>=' | '<' | '<=' | '=' | '<>';

export interface CheckTerm {
  /** What is compared. `'empty'` asks only that there is a value. */
  of: 'value' | 'date' | 'length' | 'empty';
  sign: Comparison;
  /** Any one of these, as PostgreSQL prints them. A date with none is today. */
  values: string[];
}

/** All of its terms must hold. */
export type CheckRule = CheckTerm[];

export const isPlainNumber = (text: string): boolean => /^-?\d+(\.\d+)?$/.test(text);
