import { expect, type Locator, type Page } from "@playwright/test";
import { ROW_HEIGHT } from "../../src/flame/layout.ts";
import { formatShare, formatValue, plural } from "../../src/format/units.ts";
import type { Call } from "./cli.ts";

interface Totals {
  unit: string;
  total: number;
  samples: number;
}

/** A table cell's text. */
export const cell = (value: number, { unit, total }: Omit<Totals, "samples">) =>
  `${formatValue(value, unit)} ${formatShare(value / total)}`;

export async function boundsOf(locator: Locator) {
  await expect(locator).toBeVisible();
  const bounds = await locator.boundingBox();
  if (!bounds) throw new Error("the element has no place on the page");
  return bounds;
}

/** The page, in the words of its user. */
export class Explorer {
  constructor(readonly page: Page) {}

  button = (name: string | RegExp, within: Page | Locator = this.page) =>
    within.getByRole("button", { name, exact: true });
  radio = (name: string) => this.page.getByRole("radio", { name, exact: true });
  region = (name: string) => this.page.getByRole("region", { name, exact: true });
  tab = (name: string) => this.page.getByRole("tab", { name });
  graph = (name = "Flame graph") => this.page.getByRole("application", { name });
  tooltip = () => this.page.getByRole("tooltip");
  chips = () => this.page.getByRole("list", { name: "Filters" }).getByRole("listitem");
  /** Asks the page, as `page.url()` learns of a change only a moment later. */
  parameter = (name: string) => this.page.evaluate((key) => new URLSearchParams(location.search).get(key) ?? "", name);

  rows = (table: string) => this.page.locator(`table[aria-label="${table}"] tbody tr`);
  row = (table: string, name: string) => this.rows(table).filter({ has: this.page.getByText(name, { exact: true }) });
  names = (table: string) => this.rows(table).locator(".function-name");

  async settled() {
    await expect(this.page.getByRole("main")).toBeVisible();
    await expect(this.page.locator("[aria-busy=true]")).toHaveCount(0);
  }

  async expectTotal({ total, unit, samples }: Totals) {
    await expect(this.page.getByTestId("total")).toHaveText(
      `${formatValue(total, unit)} in ${plural(samples, "sample")}`,
    );
  }

  /** Toggles keys in a picker such as "Sum by" with the keyboard, and submits. */
  async pickKeys(picker: string, keys: string[], within: Page | Locator = this.page) {
    await this.button(new RegExp(`^${picker}`), within).click();
    const search = this.page.getByRole("dialog", { name: picker }).getByRole("combobox");
    await expect(search).toBeFocused();
    for (const key of keys) {
      await search.fill(key);
      await search.press("Space");
    }
    await search.press("Enter");
  }

  async fillCondition(row: number, key: string, operator: string, value: string) {
    const condition = this.page.getByRole("group", { name: `Condition ${row}` });
    const field = condition.getByLabel("Field");
    if (await field.isVisible()) await field.selectOption(key);
    else await condition.getByLabel("Attribute").fill(key);
    await condition.getByLabel("Operator").selectOption(operator);
    await condition.getByLabel("Value").fill(value);
    await condition.getByLabel("Value").blur();
  }

  /** Moves the mouse to the middle of a chain's last call, where a widest-first layout with the root on top has it. */
  async pointAt(chain: Call[]) {
    let before = 0;
    chain.forEach((call, depth) => {
      const siblings = chain[depth - 1]?.children ?? [];
      for (const sibling of siblings.slice(0, Math.max(siblings.indexOf(call), 0))) before += sibling.total;
    });
    await this.pointAtRow(chain.length - 1, (before + (chain.at(-1)?.total ?? 0) / 2) / (chain[0]?.total ?? 1));
  }

  async pointAtRow(depth: number, across: number) {
    await this.settled();
    const canvas = this.graph().locator("canvas");
    await expect(canvas).toBeVisible();
    const scrolled = await this.graph().evaluate(async (viewport, top) => {
      const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      await painted();
      viewport.scrollTop = top - viewport.clientHeight / 2;
      await painted();
      return viewport.scrollTop;
    }, depth * ROW_HEIGHT);
    const { x, y, width } = await boundsOf(canvas);
    await this.page.mouse.move(x + across * width, y + (depth + 0.5) * ROW_HEIGHT - scrolled);
  }

  async click() {
    await this.page.mouse.down();
    await this.page.mouse.up();
  }

  /** The red, green and blue of the frame under the mouse, from just above its label. */
  async colourUnderMouse(): Promise<[number, number, number]> {
    const box = await boundsOf(this.graph().locator(".highlight"));
    return this.graph()
      .locator("canvas")
      .evaluate((canvas: HTMLCanvasElement, { x, y, width }) => {
        const { left, top } = canvas.getBoundingClientRect();
        const [red = 0, green = 0, blue = 0] =
          canvas.getContext("2d")?.getImageData(x - left + width / 2, y - top + 2, 1, 1).data ?? [];
        return [red, green, blue];
      }, box);
  }

  async drag(over: Locator, from: number, to: number) {
    await this.settled();
    const { x, y, width, height } = await boundsOf(over);
    await this.page.mouse.move(x + from * width, y + height / 2);
    await this.page.mouse.down();
    await this.page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
    await this.page.mouse.up();
  }
}
