// Turns a writer's notes, such as that zero dates were read as NULL, into warnings.
import type { Warnings } from '../base/warnings.js';
import type { Note } from '../core/spelling.js';
import type { Writer } from '../core/writer.js';

const WARNINGS: Record<Note, [code: string, message: string]> = {
  'zero date': ['ZERO_DATES', "MySQL's zero dates were read as NULL"],
  'short year': ['SHORT_YEARS', 'years of two digits were read as 1970 or later'],
};

/** For a writer that has written its last row. */
export function closeWithNotes(writer: Writer, warnings: Warnings | undefined): void {
  for (const [note, remark] of writer.notes()) warnings?.add(...WARNINGS[note], remark);
  writer.close();
}
