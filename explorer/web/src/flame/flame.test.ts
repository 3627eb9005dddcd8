import { describe, expect, test } from "vitest";
import { fitText } from "../ui/canvas";
import { buildTree, changeInPoints, descend, matchedTotal, pathOf } from "./callNode";
import { boxAt, layOut, neighbour, type Rows } from "./layout";
import { replyOf, SHOP, topOf } from "./testTree";

const top = topOf(SHOP);
const drawn = (rows: Rows) =>
  rows.map((row) =>
    row.map((box) => `${box.node.symbol.name} ${Math.round(box.x)}+${Math.round(box.width)}`).join(", "),
  );

describe("the tree", () => {
  test("a path leads to its node and back, and stops where it has none", () => {
    expect(pathOf(descend(top, ["main", "render", "parse"]))).toEqual(["main", "render", "parse"]);
    expect(pathOf(descend(top, ["main", "gone", "parse"]))).toEqual(["main"]);
  });

  test("a search counts recursion once, ignores case, and never matches the root", () => {
    expect(matchedTotal(top, "PARSE")).toBe(65);
    expect(matchedTotal(top, "all")).toBe(0);
  });

  test("a zoomed reply's ancestors stand above its first node", () => {
    const reply = replyOf([[0, "render", 25, 25]]);
    reply.symbols.push(...SHOP.symbols.slice(0, 2));
    reply.ancestors = [1, 2].map((symbol) => ({ symbol, total: 100, self: 0, samples: 100 }));
    const zoomed = descend(topOf({ ...reply, total: 100 }), ["main", "render"]);
    expect(drawn(layOut(zoomed, 200))).toEqual(["all 0+200", "main 0+200", "render 0+200"]);
  });

  test("a comparison keeps what only the baseline has, whatever the sides' sizes", () => {
    const reply = replyOf([
      [0, "all", 10, 0],
      [1, "kept", 10, 10],
      [1, "gone", 0, 0],
    ]);
    const diff = {
      ...reply,
      base: { total: 1000, samples: 1000 },
      nodes: { ...reply.nodes, baseTotal: [1000, 600, 400], baseSelf: [0, 600, 400] },
    };
    expect(drawn(layOut(topOf(diff), 100))[1]).toBe("kept 0+80, gone 80+20");
    expect(changeInPoints(descend(topOf(diff), ["gone"]), diff)).toBe(-40);
  });

  test("an empty reply has no tree", () => expect(buildTree(replyOf([]))).toBeUndefined());
});

describe("the layout", () => {
  const rows = layOut(top, 1000);

  test("children lie under their parent, from its left edge", () => {
    expect(drawn(rows).slice(2)).toEqual([
      "parse 0+600, render 600+250, log 850+50",
      "parse 0+400, parse 600+50, write 850+50",
    ]);
  });

  test("what is narrower than half a pixel is left out", () => {
    expect(drawn(layOut(top, 8))[2]).toBe("parse 0+5, render 5+2");
  });

  test("a point finds its box, and none between boxes", () => {
    expect(boxAt(rows, 2, 600)?.node.symbol.name).toBe("render");
    expect(boxAt(rows, 3, 500)).toBeUndefined();
    expect(boxAt(rows, 9, 0)).toBeUndefined();
  });

  test("the keyboard reaches callers, callees and cousins, and stops at the edges", () => {
    const box = boxAt(rows, 3, 610);
    const names = (["caller", "callee", "right"] as const).map(
      (move) => box && neighbour(rows, box, move)?.node.symbol.name,
    );
    expect(names).toEqual(["render", undefined, "write"]);
  });

  test("a stack 50,000 deep does not overflow the browser's", () => {
    const deep = topOf(replyOf(Array.from({ length: 50_000 }, (_, depth) => [depth, `f${depth}`, 1, 0])));
    expect(layOut(deep, 100)).toHaveLength(50_000);
    expect(matchedTotal(deep, "f49999")).toBe(1);
  });
});

test.each([
  ["malloc", 6, "malloc"],
  ["malloc", 5, "mall…"],
  ["malloc", 2, ""],
  ["a😀😀😀", 3, "a😀…"],
])("%s in %d letters is %s", (text, room, fitted) => expect(fitText(text, room, () => 1)).toBe(fitted));
