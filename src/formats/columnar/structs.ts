// Flattens structs: their members become columns, as `Nesting` directs. Each member keeps its own type.
import { problemError } from '../../base/problem.js';
import type { Nesting, Path } from '../../schema/nesting.js';
import type { Node } from './nodes.js';

export function openStructs<Own>(columns: readonly Node<Own>[], nesting: Nesting): Node<Own>[] {
  const names = new Set(columns.map(({ name }) => name));
  function open(node: Node<Own>, parent: Path | undefined, top: Node<Own>, indexes: number[]): Node<Own>[] {
    const sort = node.shape === 'struct' && !node.unreadable ? 'object' : 'value';
    const { key, problem, opened, dotted } = nesting.member(parent, node.name, sort);
    if (problem) throw problemError(problem);
    const members = opened ? node.children.flatMap((child, at) => open(child, opened, top, [...indexes, at])) : [];
    if (key === undefined || (dotted === 'path' && names.has(key))) return members;
    return [{ ...node, name: key, within: { top: top.own, indexes } }, ...members];
  }
  return columns.flatMap((node) => open(node, undefined, node, []));
}
