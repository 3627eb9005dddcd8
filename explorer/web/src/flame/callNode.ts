import type { DiffTreeReply, FrameSymbol, TreeReply } from "../api/types";
import { shareOf } from "../format/units";
import { contains } from "../format/words";

export interface CallNode {
  symbol: FrameSymbol;
  parent?: CallNode;
  /** Widest first. Those too small for the reply are missing. */
  children: CallNode[];
  depth: number;
  /** Its width in a flame graph, relative to other nodes. */
  weight: number;
  total: number;
  self: number;
  samples: number;
  stacks?: number;
  filteredCalls: number;
  /** In a comparison. */
  base?: { total: number; self: number };
}

/** The sums that shares refer to. */
export interface Totals {
  unit: string;
  total: number;
  base?: { total: number };
}

const UNKNOWN: FrameSymbol = { name: "", class: "root", type: "", file: "", line: 0, binary: "" };

export const symbolAt = (symbols: FrameSymbol[], index: number | undefined) => symbols[index ?? -1] ?? UNKNOWN;

/** The top of the reply's tree. A zoomed reply's ancestors become a chain of only children. */
export function buildTree(reply: TreeReply | DiffTreeReply): CallNode | undefined {
  const { nodes, symbols, ancestors } = reply;
  const branch: CallNode[] = [];
  const add = (node: CallNode) => {
    node.parent = branch[node.depth - 1];
    node.parent?.children.push(node);
    branch[node.depth] = node;
  };
  ancestors.forEach(({ symbol, ...values }, depth) => {
    const weight = shareOf(values.total, reply.total);
    add({ ...values, symbol: symbolAt(symbols, symbol), children: [], depth, weight, filteredCalls: 0 });
  });
  nodes.total.forEach((total, i) => {
    const base =
      "base" in reply ? { total: reply.nodes.baseTotal[i] ?? 0, self: reply.nodes.baseSelf[i] ?? 0 } : undefined;
    const baseShare = base && "base" in reply ? shareOf(base.total, reply.base.total) : undefined;
    const share = shareOf(total, reply.total);
    add({
      symbol: symbolAt(symbols, nodes.symbol[i]),
      children: [],
      depth: ancestors.length + (nodes.depth[i] ?? 0),
      // The mean of both sides keeps a function in sight that only one side has.
      weight: baseShare === undefined ? share : (share + baseShare) / 2,
      total,
      self: nodes.self[i] ?? 0,
      samples: nodes.samples[i] ?? 0,
      stacks: nodes.stacks[i],
      filteredCalls: nodes.filteredCalls[i] ?? 0,
      base,
    });
  });
  return branch[0];
}

/** Names from below the top down to the node. */
export function pathOf(node: CallNode): string[] {
  const names = [];
  for (let each = node; each.parent; each = each.parent) names.push(each.symbol.name);
  return names.reverse();
}

/** The node at the end of the path, or the last that exists on the way. */
export function descend(top: CallNode, path: string[]): CallNode {
  let node = top;
  for (const name of path) {
    const child = node.children.find((each) => each.symbol.name === name);
    if (!child) break;
    node = child;
  }
  return node;
}

export const isFunction = (symbol: FrameSymbol) => symbol.class !== "root" && symbol.class !== "group";

export const matchesSearch = (symbol: FrameSymbol, search: string) =>
  isFunction(symbol) && contains(symbol.name, search);

/** The value of the stacks that hold a match. A stack with several counts once. */
export function matchedTotal(top: CallNode, search: string): number {
  let total = 0;
  const pending = [top];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (matchesSearch(node.symbol, search)) total += node.total;
    else for (const child of node.children) pending.push(child);
  }
  return total;
}

/** How far the node's share of its side has moved, in percentage points. */
export function changeInPoints(node: CallNode, totals: Totals): number {
  if (!node.base || !totals.base) return 0;
  return 100 * (shareOf(node.total, totals.total) - shareOf(node.base.total, totals.base.total));
}
