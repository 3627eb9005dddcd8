import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { test } from "@playwright/test";
import { answer, BUILD, capture, CAPTURES, PROGRAMS } from "./cli.ts";

const WORKLOADS = `${BUILD}/workloads`;

function record(file: string, types: string, ...command: string[]) {
  const flags = ["--type", types, "--frequency", "997", "-o", file];
  execFileSync(`${PROGRAMS}/podprof-agent`, ["record", ...flags, "--", ...command], { stdio: "pipe" });
}

/** A task is charged for the interrupts that it takes, so another test's disk writes can spoil a known split. */
function recordSplit(file: string, ...parts: string[]) {
  for (let attempt = 0; attempt < 20; attempt++) {
    record(file, "cpu", `${WORKLOADS}/split`, "1.5", ...parts);
    if (answer("top", file, "--drop-stack=asm_common_interrupt").total > 0.95 * answer("top", file).total) return;
  }
  throw new Error(`devices' interrupts took over 5% of each recording of ${file}`);
}

test("the agent records the workloads", () => {
  mkdirSync(CAPTURES, { recursive: true });
  recordSplit(capture("split"));
  recordSplit(capture("regressed"), "40", "50", "10");
  record(capture("inlined"), "cpu", `${WORKLOADS}/inlined`);
  record(capture("markup"), "cpu", `${WORKLOADS}/markup`);

  execFileSync("strip", ["-o", `${CAPTURES}/stripped`, `${WORKLOADS}/split`]);
  record(capture("stripped"), "cpu", `${CAPTURES}/stripped`, "0.3");

  const sources = ["publish.c", "service.cc"].map((name) => `${BUILD}/../tests/workloads/spans/${name}`);
  execFileSync("gcc", ["-O2", "-rdynamic", "-fno-exceptions", "-o", `${CAPTURES}/spans`, ...sources]);
  record(capture("spans"), "cpu", "sh", "-c", 'timeout 2 "$0" || true', `${CAPTURES}/spans`);

  record(capture("holders"), "cpu,off-cpu,wakers", "sh", "-c", 'timeout 2 "$0" || true', `${WORKLOADS}/holders`);

  // So many waits that only a sample of them has a time.
  record(capture("switches"), "off-cpu", "perf", "bench", "sched", "pipe", "-T", "-l", "50000");

  const together = `
    sleep 2.5 | "$0/waits" mixed "$1" &
    sleep 2.5 | "$0/waits" bursts &
    sleep 2.5 | "$0/waits" sleepers 3 &
    echo | "$0/allocate" 2000 &
    "$0/split" 1
    wait`;
  record(capture("mixed"), "cpu,off-cpu,alloc", "sh", "-c", together, WORKLOADS, CAPTURES);
});
