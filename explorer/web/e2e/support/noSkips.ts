import type { FullResult, Reporter, TestCase, TestResult } from "@playwright/test/reporter";

/** A skipped test fails the run. */
export default class NoSkips implements Reporter {
  private skipped = false;

  onTestEnd(_test: TestCase, result: TestResult) {
    this.skipped ||= result.status === "skipped";
  }

  onEnd({ status }: FullResult) {
    return Promise.resolve({ status: this.skipped ? ("failed" as const) : status });
  }

  printsToStdio = () => false;
}
