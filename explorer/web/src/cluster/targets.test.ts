import { expect, test } from "vitest";
import type { Process, Target } from "../api/types";
import { byWorkload, filterTargets, NO_TARGET_FILTER, processesIn, type TargetFilter } from "./targets";

function target(pod: string, application: string, nodeIp: string): Target {
  const workload = `deployment/${application}`;
  return { pod, workload, application, nodeIp, instance: "", node: "", running: true, containers: [], processes: [] };
}

const TARGETS = [
  target("a", "cart", "10.0.0.1"),
  target("b", "Checkout", "10.0.0.12"),
  target("c", "cart", "10.0.0.12"),
];
const pods = (filter: Partial<TargetFilter>) =>
  filterTargets(TARGETS, { ...NO_TARGET_FILTER, ...filter }).map(({ pod }) => pod);

test("a part matches in any case, a whole value only itself, and all filters must hold", () => {
  expect(pods({})).toEqual(["a", "b", "c"]);
  expect(pods({ application: "check" })).toEqual(["b"]);
  expect(pods({ nodeIp: "10.0.0.1" })).toEqual(["a"]);
  expect(pods({ nodeIp: ".12", application: "cart" })).toEqual(["c"]);
});

test("pods gather under their workload", () => {
  expect(byWorkload(TARGETS).map(([name, own]) => `${name} ${own.length}`)).toEqual([
    "deployment/cart 2",
    "deployment/Checkout 1",
  ]);
});

test("a process that has run several programs stands once, as its busiest", () => {
  const process = (name: string, samples: number) => ({ container: "main", pid: 7, name, samples }) as Process;
  const pod = { ...target("a", "cart", ""), processes: [process("sh", 1), process("java", 9)] };
  expect(processesIn(pod, "main")).toEqual([process("java", 9)]);
});
