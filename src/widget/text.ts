const SHOWN_CHARACTERS = 200;

/** Copies, since a slice would keep the whole of a long string alive. */
export function shortened(text: string, most = SHOWN_CHARACTERS): string {
  return text.length > most ? `${[...text.slice(0, most)].join('').replace(/\p{Surrogate}$/u, '')}…` : text;
}

/** On one line, with a sign for each line break. */
export const oneLine = (text: string, most?: number): string => shortened(text, most).replace(/\r\n?|\n/g, ' ↵ ');
