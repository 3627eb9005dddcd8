// Builds the server's replies for unit tests.
import type { TreeReply } from "../api/types";
import { buildTree, type CallNode } from "./callNode";

/** Nodes depth first, each as `[depth, name, total, self]`. */
export function replyOf(rows: [number, string, number, number][]): TreeReply {
  const total = rows[0]?.[2] ?? 0;
  return {
    type: "cpu",
    unit: "count",
    total,
    samples: total,
    symbols: rows.map(([, name]) => ({
      name,
      class: name === "all" ? "root" : "own",
      type: "native",
      file: "",
      line: 0,
      binary: "",
    })),
    ancestors: [],
    nodes: {
      symbol: rows.map((_, index) => index),
      depth: rows.map((row) => row[0]),
      total: rows.map((row) => row[2]),
      self: rows.map((row) => row[3]),
      samples: rows.map((row) => row[2]),
      stacks: rows.map(() => 1),
      filteredCalls: rows.map(() => 0),
    },
  };
}

export function topOf(reply: TreeReply): CallNode {
  const top = buildTree(reply);
  if (!top) throw new Error("the reply has no nodes");
  return top;
}

/** `parse` calls itself, and 5 of main's 100 are in calls too small to send. */
export const SHOP = replyOf([
  [0, "all", 100, 0],
  [1, "main", 100, 5],
  [2, "parse", 60, 20],
  [3, "parse", 40, 40],
  [2, "render", 25, 20],
  [3, "parse", 5, 5],
  [2, "log", 5, 0],
  [3, "write", 5, 5],
]);
