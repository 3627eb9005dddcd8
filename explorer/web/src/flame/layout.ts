import type { CallNode } from "./callNode";

export const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;

export interface Box {
  node: CallNode;
  x: number;
  width: number;
}

/** Boxes by depth, each row from left to right. */
export type Rows = Box[][];

/** The node and its ancestors fill the width. */
export function layOut(zoomed: CallNode, width: number): Rows {
  const rows: Rows = [];
  for (let node = zoomed.parent; node; node = node.parent) rows[node.depth] = [{ node, x: 0, width }];
  const scale = zoomed.weight > 0 ? width / zoomed.weight : 0;
  let row: Box[] = [{ node: zoomed, x: 0, width }];
  while (row.length > 0) {
    rows.push(row);
    const next: Box[] = [];
    for (const box of row) {
      let x = box.x;
      for (const node of box.node.children) {
        const childWidth = Math.min(node.weight * scale, box.x + box.width - x);
        if (childWidth < NARROWEST_BOX) break;
        next.push({ node, x, width: childWidth });
        x += childWidth;
      }
    }
    row = next;
  }
  return rows;
}

export function boxAt(rows: Rows, depth: number, x: number): Box | undefined {
  const box = rows[depth]?.findLast((each) => each.x <= x);
  return box && x < box.x + box.width ? box : undefined;
}

export const boxOf = (rows: Rows, node?: CallNode) => node && rows[node.depth]?.find((box) => box.node === node);

export function widestNamed(rows: Rows, name: string): Box | undefined {
  const named = rows.flatMap((row) => row.filter((box) => box.node.symbol.name === name));
  return named.sort((a, b) => b.width - a.width)[0];
}

export type Move = "caller" | "callee" | "left" | "right";

export function neighbour(rows: Rows, box: Box, move: Move): Box | undefined {
  if (move === "caller") return boxOf(rows, box.node.parent);
  if (move === "callee") return rows[box.node.depth + 1]?.find((each) => each.node.parent === box.node);
  const row = rows[box.node.depth] ?? [];
  return row[row.indexOf(box) + (move === "left" ? -1 : 1)];
}
